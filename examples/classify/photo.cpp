#include "photo.h"

#include <lt/error.h>
#include <stb_image.h>

#include <fstream>
#include <limits>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>

#include "common/file.h"
#include "orientation.h"

namespace classify {

namespace {

[[noreturn]] void reject(const std::filesystem::path& path, const char* reason) {
  throw lt::Error(lt::ErrorKind::format, "cannot decode " + path.string() + " (" +
                                             (reason != nullptr ? reason : "damaged") +
                                             "); it must be a whole JPEG or PNG file");
}

}  // namespace

Photo read_photo(const std::filesystem::path& path) {
  std::ifstream file = common::open_file(path);
  // stb_image knows more formats, but makes up the pixels of some when a file is cut off.
  constexpr int kJpegStart = 0xFF;
  constexpr int kPngStart = 0x89;
  const int first = file.peek();
  if (first != kJpegStart && first != kPngStart) reject(path, "unknown image type");

  std::ostringstream whole;
  whole << file.rdbuf();
  const std::string_view bytes = whole.view();
  if (std::ssize(bytes) > std::numeric_limits<int>::max()) reject(path, "over 2 GB");

  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()),
                            static_cast<int>(bytes.size()), &width, &height, nullptr,
                            Photo::channels),
      stbi_image_free);
  if (!pixels) reject(path, stbi_failure_reason());
  const std::int64_t count = std::int64_t{height} * width * Photo::channels;
  return upright({height, width, {pixels.get(), pixels.get() + count}}, orientation_of(bytes));
}

}  // namespace classify
