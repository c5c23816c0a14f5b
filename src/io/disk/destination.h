#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/common/error_context.h"
#include "io/disk/lock_file.h"

namespace lt::io {

/// The path that a save writes to, with the lock on it and the names of its temporary files. While
/// this object lives, other saves to that path wait.
class Destination {
 public:
  /// Throws if the path may not be replaced. Removes the temporary files of a save that was killed.
  Destination(std::filesystem::path path, ErrorContext context);

  const std::filesystem::path& path() const { return path_; }
  /// The path's parent folder, or "." if it has none.
  const std::filesystem::path& folder() const { return folder_; }
  const ErrorContext& context() const { return context_; }
  /// Whether this save holds the lock. In the rare case that the lock is unavailable, other saves
  /// may be running at the same time.
  bool is_exclusive() const { return lock_ && lock_->is_held(); }

  /// A new name for a temporary file.
  std::filesystem::path temporary_path() const;
  /// Where a save lists the shards that it would leave behind if it were killed.
  std::filesystem::path journal_path() const { return folder_ / (prefix_ + "shards"); }

  /// The names of the files in the folder, or nothing if it cannot be listed.
  std::optional<std::vector<std::string>> list_folder() const;
  /// Calls `fsync` on the folder, so that its renames and removals survive a power cut. Failures
  /// are ignored, since not every file system supports this.
  void sync_folder() const noexcept;

 private:
  std::filesystem::path path_;
  std::filesystem::path folder_;
  ErrorContext context_;
  /// How the names of this destination's temporary files start.
  std::string prefix_;
  std::optional<LockFile> lock_;
};

/// Twelve hexadecimal digits for a name that no other file has.
std::string unique_tag();

}  // namespace lt::io
