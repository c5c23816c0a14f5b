#pragma once

#include <filesystem>
#include <optional>

#include "io/disk/descriptor.h"
#include "io/disk/permissions.h"

namespace lt::io {

/// A lock between threads and processes, taken with `flock` on a file that exists only while the
/// lock is held. The system releases the lock of a process that dies, and the next holder removes
/// its file.
///
/// Locking the folder would need no file. But the host program may hold that lock itself, and NFS
/// does not share it between machines.
class LockFile {
 public:
  /// Waits for the lock. The file gets `permissions`, so that others who may save can lock it too.
  /// Throws `std::system_error` if it cannot be created.
  LockFile(std::filesystem::path path, const std::optional<Permissions>& permissions);
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

  /// False if the file system has no locks, or another user has left a file that we may not open.
  bool is_held() const { return file_.is_open(); }
  /// Whether the file was there already, as it is after its last holder was killed.
  bool was_abandoned() const { return is_held() && !is_ours_; }

 private:
  /// Returns 0, or the `errno` of the failure.
  int open_file(bool is_private);
  void close_file() noexcept;

  std::filesystem::path path_;
  Descriptor file_;
  bool is_ours_ = false;
};

}  // namespace lt::io
