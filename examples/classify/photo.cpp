#include "photo.h"

#include <lt/error.h>
#include <stb_image.h>

#include <cstdio>
#include <memory>
#include <string>

#include "file.h"

namespace classify {

namespace {

[[noreturn]] void reject(const std::filesystem::path& path, const char* reason) {
  throw lt::Error(lt::ErrorKind::format, "cannot decode " + path.string() + " (" +
                                             (reason != nullptr ? reason : "damaged") +
                                             "); it must be a whole JPEG or PNG file");
}

}  // namespace

Photo read_photo(const std::filesystem::path& path) {
  const File file = open_file(path);
  // stb_image knows more formats, but makes up the pixels of some when a file is cut off.
  constexpr int kJpegStart = 0xFF;
  constexpr int kPngStart = 0x89;
  const int first = std::ungetc(std::fgetc(file.get()), file.get());
  if (first != kJpegStart && first != kPngStart) reject(path, "unknown image type");

  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_file(file.get(), &width, &height, nullptr, Photo::channels), stbi_image_free);
  if (!pixels) reject(path, stbi_failure_reason());
  const std::int64_t count = std::int64_t{height} * width * Photo::channels;
  return {height, width, {pixels.get(), pixels.get() + count}};
}

}  // namespace classify
