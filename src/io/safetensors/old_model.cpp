#include "io/safetensors/old_model.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include "io/disk/input_file.h"
#include "io/disk/output_file.h"
#include "io/safetensors/shard_index.h"
#include "io/safetensors/shard_names.h"

namespace lt::io {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

/// The shards that an index names. The file may turn out to be damaged, or no index at all.
struct IndexContents {
  /// Paths relative to the folder. For a damaged index, these are the ones before the damage.
  Names files;
  /// Empty if the index was read without an error.
  std::optional<ErrorKind> failure;
};

IndexContents read_index_contents(const fs::path& index, const ErrorContext& context) {
  IndexContents listing;
  if (std::error_code ignored; !fs::is_regular_file(index, ignored)) {
    return {.files = {}, .failure = ErrorKind::format};
  }
  try {
    InputFile file(index, context);
    visit_shard_index(file, HeaderBudget(UINT64_MAX),
                      [&](const std::string& /*tensor*/, std::string_view shard) {
                        listing.files.insert(fs::path(shard).lexically_normal());
                      });
  } catch (const Error& error) {
    listing.failure = error.kind();
  }
  return listing;
}

/// Returns the files of `listing` whose names mark them as shards of this model. A damaged index
/// gives none, since it cannot be trusted to say what may be deleted.
Names own_shards(IndexContents listing, const Destination& destination) {
  if (listing.failure) return {};
  std::erase_if(listing.files,
                [&](const std::string& name) { return !is_shard_of(destination.path(), name); });
  return std::move(listing.files);
}

/// Follows symbolic links from `name`, and returns the target's name if it is in the same folder.
/// Otherwise returns `name`.
std::string resolve_link(const std::string& name, const fs::path& folder) {
  std::error_code ignored;
  const fs::path target = fs::canonical(folder / name, ignored);
  return fs::equivalent(target.parent_path(), folder, ignored) ? target.filename().native() : name;
}

/// Returns the `shards` that no index in the folder names, not counting `replaced_index`. In doubt,
/// as when an index cannot be opened, every shard counts as referenced.
Names unreferenced(Names shards, const Destination& destination,
                   const std::string& replaced_index) {
  if (shards.empty()) return {};
  const fs::path& folder = destination.folder();
  const auto names = destination.list_folder();
  if (!names) return {};
  for (const std::string& name : *names) {
    // The test also matches backups, such as model.safetensors.index.json.bak.
    if (name.find(".json") == std::string::npos) continue;
    if (name == replaced_index || resolve_link(name, folder) == replaced_index) continue;
    const IndexContents other = read_index_contents(folder / name, destination.context());
    const bool is_named_as_index = name.find(index_suffix) != std::string::npos;
    if (is_named_as_index && other.failure && other.failure != ErrorKind::format) return {};
    for (const std::string& file : other.files) {
      shards.erase(file);
      shards.erase(resolve_link(file, folder));
    }
  }
  return shards;
}

void remove_shards(const Names& shards, const Destination& destination) {
  for (const std::string& shard : shards) unlink((destination.folder() / shard).c_str());
}

}  // namespace

OldModel::OldModel(const Destination& destination)
    : destination_(&destination), journal_path_(destination.journal_path()) {
  const ErrorContext& context = destination.context();
  if (destination.is_exclusive() && entry_exists(journal_path_)) {
    const Names listed = own_shards(read_index_contents(journal_path_, context), destination);
    remove_shards(unreferenced(listed, destination, ""), destination);
    unlink(journal_path_.c_str());
  }

  const fs::path index = index_path_of(destination.path());
  const IndexContents listing = read_index_contents(index, context);
  // A file that only has the name of an index is left alone.
  has_index_ = listing.failure != ErrorKind::format || !listing.files.empty();
  const Names shards = own_shards(listing, destination);
  shards_ = unreferenced(shards, destination, index.filename());

  if (has_index_) check_replaceable(index, context);
  for (const std::string& shard : shards_) check_replaceable(destination.folder() / shard, context);

  permissions_ = index_permissions_ = Permissions::of(destination.path(), context);
  if (permissions_) return;
  index_permissions_ = Permissions::of(index, context);
  if (has_index_) permissions_ = index_permissions_;
  // Any tensor may move to any new file, so each is as private as the most private old one.
  for (const std::string& shard : shards) {
    auto other = Permissions::of(destination.folder() / shard, context);
    if (other && (!permissions_ || other->is_stricter_than(*permissions_))) {
      permissions_ = std::move(other);
    }
  }
}

OldModel::~OldModel() {
  if (has_journal_) unlink(journal_path_.c_str());
}

void OldModel::write_journal(const std::vector<std::string>& new_shards) {
  // The journal has the form of an index, in which each shard holds a tensor of its own name.
  TextMap listed;
  for (const std::string& shard : shards_) listed[shard] = shard;
  for (const std::string& shard : new_shards) listed[shard] = shard;
  // A journal that the constructor could not remove is another user's, and cannot be replaced
  // either.
  if (listed.empty() || !destination_->is_exclusive() || entry_exists(journal_path_)) return;
  OutputFile journal(*destination_, journal_path_, index_permissions_);
  journal.write(shard_index_for(listed, 0));
  journal.commit();
  has_journal_ = true;
}

void OldModel::remove_index_and_shards() const {
  if (!has_index_) return;
  remove_with_shards(index_path_of(destination_->path()),
                     "is the index of the model that was replaced, and cannot be removed");
}

void OldModel::remove_single_file_and_shards() const {
  // Readers prefer a single file to an index. So if there is one, removing it is what switches them
  // to the new model.
  remove_with_shards(destination_->path(),
                     "hides the shards that replace it, and cannot be removed");
}

void OldModel::remove_with_shards(const fs::path& file, const char* problem) const {
  if (unlink(file.c_str()) == 0) {
    destination_->sync_folder();  // After a power cut, no index may be left without its shards.
  } else if (errno != ENOENT) {
    destination_->context().fail_with_errno(file, problem);
  }
  remove_shards(shards_, *destination_);
  if (!shards_.empty()) destination_->sync_folder();
}

}  // namespace lt::io
