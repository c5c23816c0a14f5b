#include "io/disk/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

namespace lt::io {
namespace {

namespace fs = std::filesystem;

InputFile::Version version_of(const struct stat& info) {
  return {static_cast<std::int64_t>(info.st_ino), info.st_size, info.st_mtim.tv_sec,
          info.st_mtim.tv_nsec};
}

}  // namespace

InputFile::InputFile(fs::path path, ErrorContext context)
    : path_(std::move(path)), context_(context) {
  context_.check_path(path_);
  // Check the file's type first, since `open` can block on a pipe and have side effects on a
  // device.
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (status.type() == fs::file_type::not_found) {
    fail(ErrorKind::file, fs::is_symlink(path_, ignored) ? "is a link to a file that does not exist"
                                                         : "does not exist");
  }
  if (fs::is_directory(status)) fail(ErrorKind::file, "is a folder; name a file in it");
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    fail(ErrorKind::file, "is not a regular file");
  }

  descriptor_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat info{};
  if (!descriptor_.is_open() || fstat(descriptor_.get(), &info) != 0) {
    context_.fail_with_errno(path_, "cannot be opened");
  }
  size_ = static_cast<std::uint64_t>(info.st_size);
  version_ = version_of(info);
}

InputFile::Version InputFile::version_at(const fs::path& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 ? version_of(info) : Version{};
}

std::string InputFile::start() { return read_text(0, std::min<std::uint64_t>(size_, 256)); }

void InputFile::read(std::uint64_t offset, std::span<std::byte> out) {
  while (!out.empty()) {
    const ssize_t count =
        pread(descriptor_.get(), out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) context_.fail_with_errno(path_, "cannot be read");
    if (count == 0) fail(ErrorKind::file, "became shorter while it was being read");
    offset += count;
    out = out.subspan(count);
  }
}

std::shared_ptr<const std::byte> InputFile::mapping() {
  if (mapping_) return mapping_;
  void* first = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor_.get(), 0);
  if (first == MAP_FAILED && errno == ENODEV) return nullptr;  // Not on this file system.
  if (first == MAP_FAILED) context_.fail_with_errno(path_, "cannot be mapped");
  mapping_.reset(static_cast<std::byte*>(first),
                 [size = size_](std::byte* mapped) { munmap(mapped, size); });
  return mapping_;
}

Error InputFile::error(ErrorKind kind, std::string_view problem) const {
  return context_.error(kind, path_, problem);
}

}  // namespace lt::io
