#include "io/disk/lock_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace lt::io {
namespace {

/// The descriptors of all open lock files. A forked child shares the locks of the descriptors that
/// it inherits, and would go on holding them if its parent were killed. So it closes them at once.
struct OpenLocks {
  std::mutex mutex;
  std::vector<int> descriptors;
};

/// Never destroyed, since a thread may still be saving while the process exits.
OpenLocks& open_locks() {
  static auto* const locks = new OpenLocks;
  return *locks;
}

void before_fork() { open_locks().mutex.lock(); }
void after_fork() { open_locks().mutex.unlock(); }

void in_child() {
  for (const int descriptor : open_locks().descriptors) close(descriptor);
  open_locks().descriptors.clear();
  after_fork();
}

[[maybe_unused]] const int registered = pthread_atfork(before_fork, after_fork, in_child);

bool wait_for_lock(const Descriptor& file) {
  while (flock(file.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

bool is_still_at(const std::filesystem::path& path, const Descriptor& file) {
  struct stat named{};
  struct stat opened{};
  return lstat(path.c_str(), &named) == 0 && fstat(file.get(), &opened) == 0 &&
         named.st_ino == opened.st_ino;
}

}  // namespace

LockFile::LockFile(std::filesystem::path path, const std::optional<Permissions>& permissions)
    : path_(std::move(path)) {
  // A lock file that another user has just created is private until that process sets its
  // permissions, so EACCES is retried for a while.
  constexpr int most_refusals = 100;
  for (int refusals = 0; refusals < most_refusals;) {
    if (const int error = open_file(permissions.has_value()); error == EACCES) {
      ++refusals;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    } else if (error == 0) {
      if (is_ours_ && permissions) permissions->apply_to(file_);
      const bool is_locked = wait_for_lock(file_);
      // A holder removes the file before it unlocks. A waiter then has the lock of a deleted file,
      // and must start again.
      const bool is_current = is_still_at(path_, file_);
      if (is_locked && is_current) return;
      if (is_current && is_ours_) unlink(path_.c_str());
      close_file();
      if (!is_locked && (is_current || is_ours_)) return;
    } else if (error != ENOENT && error != ESTALE) {
      throw std::system_error(error, std::generic_category());
    }
  }
}

LockFile::~LockFile() {
  if (!is_held()) return;
  unlink(path_.c_str());
  close_file();
}

int LockFile::open_file(bool is_private) {
  const std::scoped_lock no_fork(open_locks().mutex);
  std::vector<int>& descriptors = open_locks().descriptors;
  descriptors.reserve(descriptors.size() + 1);

  file_ = create_file(path_, is_private);
  is_ours_ = file_.is_open();
  if (!is_ours_ && errno != EEXIST) throw std::system_error(errno, std::generic_category());
  // NFS locks only a file that is open for writing. Elsewhere, reading will do.
  for (const int access : {O_WRONLY, O_RDONLY}) {
    if (file_.is_open()) break;
    file_ = Descriptor(open(path_.c_str(), access | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  }
  if (!file_.is_open()) return errno;
  descriptors.push_back(file_.get());
  return 0;
}

void LockFile::close_file() noexcept {
  const std::scoped_lock no_fork(open_locks().mutex);
  std::erase(open_locks().descriptors, file_.get());
  file_ = Descriptor();
}

}  // namespace lt::io
