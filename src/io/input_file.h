#pragma once

#include <lt/error.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>

namespace lt::io {

/// An open regular file, whose errors name it and the line that asked for it.
class InputFile {
 public:
  InputFile(std::filesystem::path path, Location where);

  std::uint64_t size() const { return size_; }
  /// Fills all of `out`, or throws.
  void read(std::uint64_t offset, std::span<std::byte> out);
  std::string read_text(std::uint64_t offset, std::size_t count);

  /// `problem` continues a sentence whose subject is the file: "is empty".
  [[noreturn]] void fail(ErrorKind kind, std::string_view problem) const;
  /// Fails for a file that is of the right format but breaks one of its rules.
  [[noreturn]] void damaged(const std::string& reason) const;

 private:
  std::filesystem::path path_;
  Location where_;
  std::ifstream stream_;
  std::uint64_t size_ = 0;
};

}  // namespace lt::io
