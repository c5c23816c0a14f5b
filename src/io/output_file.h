#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "io/descriptor.h"
#include "io/request.h"

namespace lt::io {

/// A file that appears whole or not at all. It is written under another name and then renamed, so
/// whoever has the old file open or mapped keeps that.
class OutputFile {
 public:
  OutputFile(const std::filesystem::path& path, Request request);
  /// The file takes the permissions of `model`, if that exists, instead of those of `path`.
  OutputFile(std::filesystem::path path, const std::filesystem::path& model, Request request);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Leaves nothing behind, unless `commit` has returned.
  ~OutputFile();

  const Request& request() const { return request_; }

  /// Continues where the last write ended.
  void write(std::span<const std::byte> bytes) { write_at(position_, bytes); }
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);

  /// Puts the file on the disk and in its place. If this throws, the old file is still there.
  void commit();

  /// `problem` continues a sentence whose subject is the file.
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  std::filesystem::path path_;
  std::filesystem::path folder_;
  std::filesystem::path temporary_;
  Request request_;
  Descriptor descriptor_;
  std::uint64_t position_ = 0;
};

/// Hexadecimal digits for a name that no other file has.
std::string unique_tag();

/// Makes the renames and removals in `folder` last through a power cut, where that can be done.
void sync_folder(const std::filesystem::path& folder) noexcept;

}  // namespace lt::io
