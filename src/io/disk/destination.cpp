#include "io/disk/destination.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include <cstdint>
#include <random>
#include <string_view>
#include <system_error>
#include <utility>

#include "io/disk/permissions.h"
#include "io/safetensors/shard_names.h"

namespace lt::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_extension = ".tmp";

std::string tag_of(std::uint64_t bits) {
  std::string tag(12, '0');
  for (char& digit : tag) {
    digit = "0123456789abcdef"[bits % 16];
    bits /= 16;
  }
  return tag;
}

/// Returns a short hidden file name that every process derives alike from `text`, by the FNV-1a
/// hash. It cannot contain the destination's own name, which may already have the maximum length.
std::string hidden_name(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return ".lt-" + tag_of(hash);
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace

Destination::Destination(fs::path path, ErrorContext context)
    : path_(std::move(path)),
      folder_(path_.has_parent_path() ? path_.parent_path() : "."),
      context_(context),
      // Some network file systems keep locks per machine, where another machine's running save
      // looks like a killed one. So each machine clears away only its own files.
      prefix_(hidden_name(host_name() + "/" + shard_stem(path_)) + "-") {
  check_replaceable(path_, context_);
  std::optional<Permissions> permissions = Permissions::of(path_, context_);
  if (!permissions) permissions = Permissions::of(index_path_of(path_), context_);
  try {
    // "a" and "a.safetensors" share a lock, because their shards have the same names.
    lock_.emplace(folder_ / (hidden_name(shard_stem(path_)) + ".lock"), permissions);
  } catch (const std::system_error& error) {
    const bool has_folder = error.code() != std::errc::no_such_file_or_directory;
    context_.fail(ErrorKind::file, path_,
                  "cannot be written: " +
                      (has_folder ? error.code().message() : "its folder does not exist"));
  }

  if (!lock_->was_abandoned()) return;
  for (const std::string& name : list_folder().value_or(std::vector<std::string>())) {
    if (name.starts_with(prefix_) && name.ends_with(temporary_extension)) {
      unlink((folder_ / name).c_str());
    }
  }
}

fs::path Destination::temporary_path() const {
  return folder_ / (prefix_ + unique_tag()).append(temporary_extension);
}

std::optional<std::vector<std::string>> Destination::list_folder() const {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error); !error && file != fs::directory_iterator();
       file.increment(error)) {
    names.push_back(file->path().filename());
  }
  if (error) return std::nullopt;
  return names;
}

void Destination::sync_folder() const noexcept {
  const Descriptor opened(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened.is_open()) fsync(opened.get());
}

std::string unique_tag() {
  std::random_device random;
  return tag_of(std::uniform_int_distribution<std::uint64_t>()(random));
}

}  // namespace lt::io
