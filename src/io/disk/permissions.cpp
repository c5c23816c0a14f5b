#include "io/disk/permissions.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cerrno>
#include <cstring>
#include <sstream>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>

namespace lt::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* acl_name = "system.posix_acl_access";

/// Whether an attribute certifies the old file's contents. The new file must not inherit those.
bool is_tied_to_contents(std::string_view name) {
  return name == "security.capability" || name == "security.ima" || name == "security.evm";
}

/// Whether a call on an attribute failed because it is not there, or not ours to read or set.
bool is_absent_or_forbidden(int error) {
  return error == ENODATA || error == ENOTSUP || error == EPERM || error == EACCES;
}

std::map<std::string, std::string> attributes_of(const fs::path& path,
                                                 const ErrorContext& context) {
  std::string buffer(XATTR_SIZE_MAX, '\0');
  const auto result = [&](ssize_t length) -> std::optional<std::string> {
    if (length >= 0) return buffer.substr(0, length);
    if (is_absent_or_forbidden(errno) || errno == ENOENT) return std::nullopt;
    context.fail_with_errno(path, "has extended attributes that cannot be read");
  };
  std::map<std::string, std::string> attributes;
  std::istringstream names(
      result(listxattr(path.c_str(), buffer.data(), buffer.size())).value_or(""));
  for (std::string name; std::getline(names, name, '\0');) {
    if (is_tied_to_contents(name)) continue;
    if (auto value = result(getxattr(path.c_str(), name.c_str(), buffer.data(), buffer.size()))) {
      attributes.emplace(name, std::move(*value));
    }
  }
  return attributes;
}

template <class Change>
void change_entries(std::string& acl, Change change) {
  posix_acl_xattr_entry entry{};
  for (std::size_t at = sizeof(posix_acl_xattr_header); at + sizeof(entry) <= acl.size();
       at += sizeof(entry)) {
    std::memcpy(&entry, &acl[at], sizeof(entry));
    change(entry);
    std::memcpy(&acl[at], &entry, sizeof(entry));
  }
}

/// Restricts the permissions of a new file that could not be given the old file's group. Users then
/// move between "group" and "other" in both directions. So that none of them gains access, each
/// class keeps only the rights that both had.
void narrow_for_another_group(mode_t& mode, std::string& acl) {
  mode_t common = mode >> 3 & mode & S_IRWXO;
  change_entries(acl, [&](const posix_acl_xattr_entry& entry) {
    if (entry.e_tag == ACL_GROUP_OBJ || entry.e_tag == ACL_GROUP) common &= entry.e_perm;
  });
  change_entries(acl, [&](posix_acl_xattr_entry& entry) {
    if (entry.e_tag == ACL_GROUP_OBJ || entry.e_tag == ACL_OTHER) entry.e_perm = common;
  });
  // With an ACL, the group's bits of the mode are the mask over the named users and groups.
  mode = (mode & S_IRWXU) | (acl.empty() ? common << 3 : mode & S_IRWXG) | common;
}

}  // namespace

std::optional<Permissions> Permissions::of(const fs::path& path, const ErrorContext& context) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  Permissions result;
  result.owner_ = info.st_uid;
  result.group_ = info.st_gid;
  result.mode_ = info.st_mode & ACCESSPERMS;
  // A cache may keep the files behind its links read-only, but what replaces a link is the user's.
  if (std::error_code ignored; fs::is_symlink(path, ignored)) result.mode_ |= S_IWUSR;
  result.attributes_ = attributes_of(path, context);
  if (auto acl = result.attributes_.extract(acl_name)) result.acl_ = std::move(acl.mapped());
  return result;
}

bool Permissions::apply_to(const Descriptor& file) const {
  const int number = file.get();
  mode_t mode = mode_;
  std::string acl = acl_;
  if (fchown(number, static_cast<uid_t>(-1), group_) != 0) narrow_for_another_group(mode, acl);

  // Set the ACL first. Setting the mode first would activate an ACL inherited from the folder.
  if (!acl.empty()) {
    if (fsetxattr(number, acl_name, acl.data(), acl.size(), 0) != 0) return false;
  } else if (fremovexattr(number, acl_name) != 0 && !is_absent_or_forbidden(errno)) {
    return false;
  }
  fchmod(number, mode);  // Not every file system has modes.
  for (const auto& [name, value] : attributes_) {
    if (fsetxattr(number, name.c_str(), value.data(), value.size(), 0) != 0 &&
        !is_absent_or_forbidden(errno)) {
      return false;
    }
  }
  // Only root may give a file away.
  std::ignore = fchown(number, owner_, static_cast<gid_t>(-1));
  return true;
}

bool Permissions::is_stricter_than(const Permissions& other) const {
  return std::pair(mode_ & S_IRWXO, mode_ & S_IRWXG) <
         std::pair(other.mode_ & S_IRWXO, other.mode_ & S_IRWXG);
}

Descriptor create_file(const fs::path& path, bool is_private) {
  return Descriptor(
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0666));
}

void check_replaceable(const fs::path& path, const ErrorContext& context) {
  context.check_path(path);
  std::error_code ignored;
  const fs::file_status old = fs::status(path, ignored);
  if (!fs::exists(old)) return;
  if (fs::is_directory(old)) context.fail(ErrorKind::file, path, "is a folder; name a file in it");
  if (!fs::is_regular_file(old)) context.fail(ErrorKind::file, path, "is not a regular file");
  // A save replaces only the link, and the file that it points to stays as it is.
  if (fs::is_symlink(path, ignored)) return;

  // Root may write to any file, but one without write bits was protected on purpose.
  constexpr auto write_bits =
      fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  if ((old.permissions() & write_bits) == fs::perms::none) {
    context.fail(ErrorKind::file, path, "is read-only; make it writable or remove it first");
  }
  if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 && errno != ENOENT) {
    context.fail_with_errno(path, "is read-only to this process");
  }
}

}  // namespace lt::io
