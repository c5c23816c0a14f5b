#include "photo.h"

#include <lt/error.h>
#include <stb_image.h>

#include <cstdio>
#include <fstream>
#include <memory>
#include <string>

#include "common/file.h"

namespace classify {

namespace {

[[noreturn]] void reject(const std::filesystem::path& path, const char* reason) {
  throw lt::Error(lt::ErrorKind::format, "cannot decode " + path.string() + " (" +
                                             (reason != nullptr ? reason : "damaged") +
                                             "); it must be a whole JPEG or PNG file");
}

std::ifstream& stream(void* file) { return *static_cast<std::ifstream*>(file); }

constexpr stbi_io_callbacks kFromStream{
    .read = [](void* file, char* to, int size) -> int {
      return stream(file).read(to, size).gcount();
    },
    .skip = [](void* file, int size) { stream(file).ignore(size); },
    .eof = [](void* file) { return stream(file).peek() == EOF ? 1 : 0; }};

}  // namespace

Photo read_photo(const std::filesystem::path& path) {
  std::ifstream file = common::open_file(path);
  // stb_image knows more formats, but makes up the pixels of some when a file is cut off.
  constexpr int kJpegStart = 0xFF;
  constexpr int kPngStart = 0x89;
  const int first = file.peek();
  if (first != kJpegStart && first != kPngStart) reject(path, "unknown image type");

  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_callbacks(&kFromStream, &file, &width, &height, nullptr, Photo::channels),
      stbi_image_free);
  if (!pixels) reject(path, stbi_failure_reason());
  const std::int64_t count = std::int64_t{height} * width * Photo::channels;
  return {height, width, {pixels.get(), pixels.get() + count}};
}

}  // namespace classify
