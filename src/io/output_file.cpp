#include "io/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <tuple>
#include <utility>

namespace lt::io {

namespace fs = std::filesystem;

OutputFile::OutputFile(const fs::path& path, Request request) : OutputFile(path, path, request) {}

OutputFile::OutputFile(fs::path path, const fs::path& model, Request request)
    : path_(std::move(path)), folder_(path_.parent_path()), request_(request) {
  request_.check_path(path_);
  std::error_code ignored;
  const fs::file_status old = fs::status(path_, ignored);
  if (fs::is_directory(old)) fail("is a folder; name a file in it");
  if (fs::exists(old) && !fs::is_regular_file(old)) fail("is not a regular file");

  struct stat facts{};
  const bool inherits = stat(model.c_str(), &facts) == 0;
  const mode_t mode = inherits ? facts.st_mode & 0777 : 0666;
  // Not derived from the file's name, which may already be as long as names can be.
  temporary_ = folder_ / (".lt-" + unique_tag() + ".tmp");
  descriptor_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!descriptor_.is_open()) {
    if (errno == ENOENT) fail("cannot be written: its folder does not exist");
    request_.fail_with_errno(path_, "cannot be written");
  }
  // These undo the umask and keep the owner. Not every user or file system can, and that is no
  // reason to fail.
  if (inherits) {
    if (fchown(descriptor_.get(), facts.st_uid, facts.st_gid) != 0) {
      std::ignore = fchown(descriptor_.get(), static_cast<uid_t>(-1), facts.st_gid);
    }
    fchmod(descriptor_.get(), mode);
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
    if (count <= 0) request_.fail_with_errno(path_, "cannot be written");
    position_ += count;
    bytes = bytes.subspan(count);
  }
}

void OutputFile::commit() {
  // A full disk may show only now, on a network file system as late as the closing.
  if (fsync(descriptor_.get()) != 0 || close(descriptor_.release()) != 0 ||
      std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    request_.fail_with_errno(path_, "cannot be written");
  }
  temporary_.clear();
  sync_folder(folder_);
}

void OutputFile::fail(std::string_view problem) const {
  request_.fail(ErrorKind::file, path_, problem);
}

std::string unique_tag() {
  std::random_device random;
  std::uint64_t bits = std::uniform_int_distribution<std::uint64_t>()(random);
  std::string tag(12, '0');
  for (char& digit : tag) {
    digit = "0123456789abcdef"[bits % 16];
    bits /= 16;
  }
  return tag;
}

void sync_folder(const fs::path& folder) noexcept {
  const Descriptor opened(
      open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened.is_open()) fsync(opened.get());
}

}  // namespace lt::io
