#include "file.h"

#include <lt/error.h>

#include <cerrno>
#include <system_error>

namespace classify {

File open_file(const std::filesystem::path& path) {
  File file(std::fopen(path.c_str(), "rb"));
  // A folder opens, and fails only when read.
  if (file && !std::filesystem::is_directory(path)) return file;
  const int cause = file ? EISDIR : errno;
  throw lt::Error(lt::ErrorKind::file,
                  "cannot read " + path.string() + ": " + std::generic_category().message(cause));
}

}  // namespace classify
