#include "io/common/error_context.h"

#include <cerrno>
#include <string>
#include <system_error>

#include "io/common/quote.h"

namespace lt::io {

void ErrorContext::fail(ErrorKind kind, std::string_view problem) const {
  throw Error(kind, operation, problem, where);
}

Error ErrorContext::error(ErrorKind kind, const std::filesystem::path& file,
                          std::string_view problem) const {
  return {kind, operation, quote(file.native()) + " " + std::string(problem), where};
}

void ErrorContext::fail_with_errno(const std::filesystem::path& file, const char* problem) const {
  const int cause = errno;
  fail(cause == ENOMEM ? ErrorKind::memory : ErrorKind::file, file,
       std::string(problem) + ": " + std::generic_category().message(cause));
}

void ErrorContext::check_path(const std::filesystem::path& path) const {
  if (path.empty()) fail(ErrorKind::file, "the path is empty");
  if (path.native().find('\0') != std::string::npos) {
    fail(ErrorKind::file, path, "is not a path: it has a NUL in it");
  }
}

}  // namespace lt::io
