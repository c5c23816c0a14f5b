#pragma once

#include <array>
#include <filesystem>
#include <system_error>

#include "io/common/error_context.h"
#include "io/common/source.h"
#include "io/disk/descriptor.h"

namespace lt::io {

/// A link that leads nowhere counts, so that an error is about the link.
inline bool entry_exists(const std::filesystem::path& path) {
  std::error_code ignored;
  return exists(symlink_status(path, ignored));
}

/// An open regular file.
class InputFile final : public Source {
 public:
  /// Differs once a file has been replaced or written to.
  using Version = std::array<std::int64_t, 4>;

  InputFile(std::filesystem::path path, ErrorContext context);

  const std::filesystem::path& path() const { return path_; }
  const Version& version() const { return version_; }
  /// That of the file now at `path`, or all zeros.
  static Version version_at(const std::filesystem::path& path);
  /// Enough of the first bytes to tell the format.
  std::string start();

  std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, std::span<std::byte> out) override;
  std::shared_ptr<const std::byte> mapping() override;
  Error error(ErrorKind kind, std::string_view problem) const override;

 private:
  std::filesystem::path path_;
  ErrorContext context_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
  Version version_{};
  std::shared_ptr<const std::byte> mapping_;
};

}  // namespace lt::io
