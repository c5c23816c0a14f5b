#pragma once

#include <lt/error.h>

#include <filesystem>
#include <string_view>

namespace lt::io {

/// The public call that is being served, which every error names.
struct ErrorContext {
  const char* operation;
  Location where;

  [[noreturn]] void fail(ErrorKind kind, std::string_view problem) const;
  /// `problem` continues a sentence whose subject is the file: "is empty".
  Error error(ErrorKind kind, const std::filesystem::path& file, std::string_view problem) const;
  [[noreturn]] void fail(ErrorKind kind, const std::filesystem::path& file,
                         std::string_view problem) const {
    throw error(kind, file, problem);
  }
  /// The same for a system call that has just failed, whose reason is taken from `errno`.
  [[noreturn]] void fail_with_errno(const std::filesystem::path& file, const char* problem) const;

  /// Refuses a path that the system would take for another.
  void check_path(const std::filesystem::path& path) const;
};

}  // namespace lt::io
