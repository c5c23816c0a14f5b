#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "io/common/error_context.h"
#include "io/disk/descriptor.h"

namespace lt::io {

/// What a file passes on to the one that replaces it: its owner, group, mode, access control list
/// (ACL) and other extended attributes.
class Permissions {
 public:
  /// Reads the permissions of the file at `path`, following links. Returns nothing if there is no
  /// such file.
  static std::optional<Permissions> of(const std::filesystem::path& path,
                                       const ErrorContext& context);

  /// Applies the permissions to a new file that so far only its owner may open. At no moment may
  /// anybody else do more with it than with the old file. Returns false, with `errno` set, on
  /// failure.
  bool apply_to(const Descriptor& file) const;

  /// Compares the mode's bits for "other", and then its bits for the group.
  bool is_stricter_than(const Permissions& other) const;

 private:
  uid_t owner_ = 0;
  gid_t group_ = 0;
  mode_t mode_ = 0;
  /// As the kernel encodes it, or empty.
  std::string acl_;
  std::map<std::string, std::string> attributes_;
};

/// Creates a file for writing, which must not exist. One that is to inherit permissions starts out
/// private, whatever the umask and the folder's default ACL would allow.
Descriptor create_file(const std::filesystem::path& path, bool is_private);

/// Throws unless a save may replace or remove whatever is at `path`. Renaming and unlinking ask
/// only for the right to write to the folder, so they would not stop at a read-only file.
void check_replaceable(const std::filesystem::path& path, const ErrorContext& context);

}  // namespace lt::io
