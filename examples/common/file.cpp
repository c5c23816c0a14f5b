#include "file.h"

#include <lt/error.h>

#include <cerrno>
#include <system_error>

namespace common {

std::ifstream open_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (file) file.peek();  // A folder opens, and fails only when read.
  if (file.fail()) {
    const int cause = errno;
    throw lt::Error(lt::ErrorKind::file,
                    "cannot read " + path.string() + ": " + std::generic_category().message(cause));
  }
  return file;
}

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return symlink_status(path, ignored).type() != std::filesystem::file_type::not_found;
}

void reject_file(const std::filesystem::path& path, const std::string& problem) {
  throw lt::Error(lt::ErrorKind::format, path.string() + " " + problem);
}

}  // namespace common
