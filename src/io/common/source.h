#pragma once

#include <lt/error.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace lt::io {

inline constexpr std::uint64_t max_header_bytes = 100'000'000;

/// Bytes to parse: a file, or a member of an archive. Errors name it, and the line that asked.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  virtual std::uint64_t size() const = 0;
  virtual bool is_compressed() const { return false; }
  /// Fills all of `out`, or throws.
  virtual void read(std::uint64_t offset, std::span<std::byte> out) = 0;
  /// All the bytes, which outlive the source. Null if it cannot be mapped.
  virtual std::shared_ptr<const std::byte> mapping() { return nullptr; }
  /// `problem` continues a sentence whose subject is the source: "is empty".
  virtual Error error(ErrorKind kind, std::string_view problem) const = 0;

  [[noreturn]] void fail(ErrorKind kind, std::string_view problem) const {
    throw error(kind, problem);
  }

  std::string read_text(std::uint64_t offset, std::size_t count);
  /// Checks the length of a header, which the source itself has declared and so may be false.
  void check_header(std::uint64_t offset, std::uint64_t length) const;
  /// Checks and reads it.
  std::string read_header(std::uint64_t offset, std::uint64_t length);

  /// Fails for a source that is of the right format but breaks one of its rules.
  [[noreturn]] void fail_damaged(const std::string& reason) const;
  /// `needed` follows "it has 12 bytes, but".
  [[noreturn]] void fail_truncated(const std::string& needed) const;
};

}  // namespace lt::io
