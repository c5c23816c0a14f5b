#include "io/disk/output_file.h"

#include <cerrno>
#include <cstdio>
#include <utility>

namespace lt::io {

OutputFile::OutputFile(const Destination& destination)
    : OutputFile(destination, destination.path(),
                 Permissions::of(destination.path(), destination.context())) {}

OutputFile::OutputFile(const Destination& destination, std::filesystem::path path,
                       const std::optional<Permissions>& permissions)
    : destination_(&destination), path_(std::move(path)), temporary_(destination.temporary_path()) {
  check_replaceable(path_, context());
  descriptor_ = create_file(temporary_, /*is_private=*/permissions.has_value());
  if (!descriptor_.is_open()) context().fail_with_errno(path_, "cannot be written");
  if (permissions && !permissions->apply_to(descriptor_)) {
    const int cause = errno;
    unlink(temporary_.c_str());
    errno = cause;
    context().fail_with_errno(path_,
                              "cannot be given the permissions of the file that it replaces");
  }
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  position_ = offset;
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(position_));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) context().fail_with_errno(path_, "cannot be written");
    position_ += count;
    bytes = bytes.subspan(count);
  }
}

void OutputFile::commit() {
  // A full disk may be reported only by `fsync`, or on a network file system only by `close`.
  if (fsync(descriptor_.get()) != 0 || close(descriptor_.release()) != 0 ||
      std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    context().fail_with_errno(path_, "cannot be written");
  }
  temporary_.clear();
  destination_->sync_folder();
}

void OutputFile::fail(std::string_view problem) const {
  context().fail(ErrorKind::file, path_, problem);
}

}  // namespace lt::io
