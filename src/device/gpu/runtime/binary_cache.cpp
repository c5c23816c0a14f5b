// An entry is the whole key, a checksum and the binary. Implementations crash on damaged binaries,
// so none may reach them.

#include "device/gpu/runtime/binary_cache.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <tuple>
#include <vector>

#include "device/gpu/text.h"

namespace lt::gpu {
namespace {

constexpr std::size_t kDigestSize = 16;
constexpr std::uintmax_t kMostEntryBytes = std::uintmax_t{64} << 20U;
constexpr std::uintmax_t kMostFolderBytes = std::uintmax_t{256} << 20U;

/// FNV-1a, in hexadecimal.
std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  std::string text;
  for (; text.size() < kDigestSize; hash >>= 4U) text += "0123456789abcdef"[hash & 15U];
  return text;
}

/// Whether a file is an entry, or a temporary file that a killed process has left. The folder may
/// hold other files, which must not be deleted.
bool is_ours(const std::string& name) {
  const std::string ending = name.substr(std::min(name.size(), kDigestSize));
  return name.find_first_not_of("0123456789abcdef") == kDigestSize &&
         (ending == ".bin" || fnmatch(".bin.draft??????", ending.c_str(), 0) == 0);
}

}  // namespace

std::filesystem::path BinaryCache::path_of(std::string_view key) const {
  return folder_ / (digest(key) + ".bin");
}

std::string BinaryCache::load(std::string_view key) const {
  if (!enabled()) return {};
  const std::filesystem::path path = path_of(key);
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size <= key.size() + kDigestSize || size > kMostEntryBytes) return {};
  std::string entry(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(entry.data(), std::ssize(entry)) || !entry.starts_with(key)) return {};
  std::string binary = entry.substr(key.size() + kDigestSize);
  if (entry.compare(key.size(), kDigestSize, digest(binary)) != 0) return {};
  return binary;
}

void BinaryCache::store(std::string_view key, std::string_view binary) const {
  if (!enabled() || binary.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  const std::filesystem::path path = path_of(key);
  std::string temporary = path.string() + ".draftXXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  const std::string entry = cat(key, digest(binary), binary);
  const bool written = write(file, entry.data(), entry.size()) == std::ssize(entry);
  const bool whole = close(file) == 0 && written;
  if (whole) std::filesystem::rename(temporary, path, error);
  if (!whole || error) std::filesystem::remove(temporary, error);
  trim();
}

void BinaryCache::trim() const {
  namespace fs = std::filesystem;
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error); file != end(file); file.increment(error)) {
    if (!is_ours(file->path().filename())) continue;
    const std::uintmax_t bytes = file->file_size(error);
    if (!error) entries.emplace_back(file->last_write_time(error), bytes, file->path());
  }
  std::ranges::sort(entries, std::greater());
  std::uintmax_t total = 0;
  for (const auto& [written, bytes, path] : entries) {
    total += bytes;
    if (total > kMostFolderBytes) fs::remove(path, error);
  }
}

}  // namespace lt::gpu
