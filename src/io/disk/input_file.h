#pragma once

#include <array>
#include <filesystem>
#include <system_error>

#include "io/common/error_context.h"
#include "io/common/source.h"
#include "io/disk/descriptor.h"

namespace lt::io {

/// Whether the folder has an entry of this name. A dangling symbolic link counts, so that the error
/// that follows is about the link.
inline bool entry_exists(const std::filesystem::path& path) {
  std::error_code ignored;
  return exists(symlink_status(path, ignored));
}

/// An open regular file.
class InputFile final : public Source {
 public:
  /// A file's inode, size and modification time, which change when it is replaced or written to.
  using Version = std::array<std::int64_t, 4>;

  InputFile(std::filesystem::path path, ErrorContext context);

  const std::filesystem::path& path() const { return path_; }
  const Version& version() const { return version_; }
  /// Returns the version of the file that is now at `path`, or all zeros if there is none.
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
