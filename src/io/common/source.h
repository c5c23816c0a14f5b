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
  /// Returns a memory mapping of the whole source, which may outlive this object. Returns null if
  /// the source cannot be mapped.
  virtual std::shared_ptr<const std::byte> mapping() { return nullptr; }
  /// `problem` continues a sentence whose subject is the source: "is empty".
  virtual Error error(ErrorKind kind, std::string_view problem) const = 0;

  [[noreturn]] void fail(ErrorKind kind, std::string_view problem) const {
    throw error(kind, problem);
  }

  std::string read_text(std::uint64_t offset, std::size_t count);
  /// Throws if a header of this length is over the limit or runs past the end. The length comes
  /// from the source itself, and so cannot be trusted.
  void check_header(std::uint64_t offset, std::uint64_t length) const;
  /// Calls `check_header`, and then reads the header.
  std::string read_header(std::uint64_t offset, std::uint64_t length);

  /// Fails for a source that is of the right format but breaks one of its rules.
  [[noreturn]] void fail_damaged(const std::string& reason) const;
  /// Fails for a source that ends too early. In the message, `needed` follows "it has 12 bytes,
  /// but".
  [[noreturn]] void fail_truncated(const std::string& needed) const;
};

}  // namespace lt::io
