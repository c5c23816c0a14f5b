#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "io/common/error_context.h"
#include "io/disk/descriptor.h"
#include "io/disk/destination.h"
#include "io/disk/permissions.h"

namespace lt::io {

/// A file that is written atomically. It is written under a temporary name and then renamed, so
/// whoever has the old file open or mapped keeps the old contents.
class OutputFile {
 public:
  /// Replaces the file at the destination's path, and keeps its permissions.
  explicit OutputFile(const Destination& destination);
  /// A file in the destination's folder. Without `permissions`, it has those of any new file there.
  OutputFile(const Destination& destination, std::filesystem::path path,
             const std::optional<Permissions>& permissions);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes the temporary file, unless `commit` has returned.
  ~OutputFile();

  const ErrorContext& context() const { return destination_->context(); }

  /// Continues where the last write ended.
  void write(std::span<const std::byte> bytes) { write_at(position_, bytes); }
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);

  /// Flushes the file to the disk and renames it into place. If this throws, the old file is still
  /// there.
  void commit();

  /// `problem` continues a sentence whose subject is the file.
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  const Destination* destination_;
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  Descriptor descriptor_;
  std::uint64_t position_ = 0;
};

}  // namespace lt::io
