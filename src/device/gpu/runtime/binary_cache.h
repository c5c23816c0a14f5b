#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace lt::gpu {

/// A disk cache of compiled programs, which processes may share. A failure to read or write it is
/// never an error. Past 256 MiB, the oldest entries are evicted.
class BinaryCache {
 public:
  explicit BinaryCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  bool enabled() const { return !folder_.empty(); }
  /// Empty if there is no intact entry for exactly this key.
  std::string load(std::string_view key) const;
  void store(std::string_view key, std::string_view binary) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
};

}  // namespace lt::gpu
