#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/disk/destination.h"
#include "io/disk/permissions.h"

namespace lt::io {

/// The model that a save of safetensors replaces: one file, an index with shards, both or neither.
/// This passes its permissions on to the new files, and removes its files once those are in place.
class OldModel {
 public:
  /// Throws if a file that the save must remove is read-only. Removes the shards that a killed save
  /// has left behind.
  explicit OldModel(const Destination& destination);
  OldModel(const OldModel&) = delete;
  OldModel& operator=(const OldModel&) = delete;
  ~OldModel();

  /// The permissions for the new single file or shards, and those for a new index.
  const std::optional<Permissions>& permissions() const { return permissions_; }
  const std::optional<Permissions>& index_permissions() const { return index_permissions_; }

  /// Lists the old and the new shards in a file that lasts as long as this object. If the process
  /// is killed, the next save finds it, and removes those of them that no index names.
  void write_journal(const std::vector<std::string>& new_shards);

  // One of these finishes the save. Each throws if the old model would still load.

  /// Removes the old index and shards, once a single file is in place.
  void remove_index_and_shards() const;
  /// Removes the old single file and shards, once a new index is in place.
  void remove_single_file_and_shards() const;

 private:
  void remove_with_shards(const std::filesystem::path& file, const char* problem) const;

  const Destination* destination_;
  bool has_index_ = false;
  bool has_journal_ = false;
  /// The shards that belong to this model and to no other.
  std::set<std::string> shards_;
  std::optional<Permissions> permissions_;
  std::optional<Permissions> index_permissions_;
  std::filesystem::path journal_path_;
};

}  // namespace lt::io
