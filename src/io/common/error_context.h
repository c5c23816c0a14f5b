#pragma once

#include <lt/error.h>

#include <filesystem>
#include <string_view>

namespace lt::io {

/// The name of the public function that is running, and its caller's file and line. Every error in
/// `io` is built through this, so that it names both.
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
  /// Throws for a system call that has just failed, with the reason that `errno` gives.
  [[noreturn]] void fail_with_errno(const std::filesystem::path& file, const char* problem) const;

  /// Throws for an empty path, and for one with a NUL, at which the system would cut it short.
  void check_path(const std::filesystem::path& path) const;
};

}  // namespace lt::io
