#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/common/source.h"
#include "io/zip/archive.h"

namespace lt::io {

/// One file of an archive. It is read as a stream, so no read may start before an earlier one's
/// end. The read that reaches the last byte verifies the checksum.
class ZipMember final : public Source {
 public:
  ZipMember(const InputFile& file, const ZipArchive& archive, std::uint64_t index);

  /// In UTF-8.
  const std::string& name() const { return name_; }
  /// The member's size inside the archive, after any compression.
  std::uint64_t stored_size() const { return info_.comp_size; }
  /// Refuses a member that we cannot unpack, or whose size cannot be what the archive claims.
  void check() const;

  std::uint64_t size() const override { return info_.size; }
  bool is_compressed() const override { return info_.comp_method != ZIP_CM_STORE; }
  void read(std::uint64_t offset, std::span<std::byte> out) override;
  Error error(ErrorKind kind, std::string_view problem) const override;

 private:
  /// Reads from the current position, and returns 0 at the end.
  std::size_t read_some(std::span<std::byte> out);
  void read_next(std::span<std::byte> out);

  const InputFile* file_;
  const ZipArchive* archive_;
  zip_stat_t info_{};
  std::string name_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> stream_{nullptr, zip_fclose};
  std::uint64_t position_ = 0;
};

}  // namespace lt::io
