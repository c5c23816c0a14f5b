#pragma once

// Tensors in files: safetensors, whole or in shards, and NumPy's .npy and .npz.
//
// A file that cannot be read or written throws `ErrorKind::file`. One that is damaged, of another
// format or past a limit (a header of 100 MB, rank 16) throws `ErrorKind::format`.

#include <lt/tensor.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

namespace lt {

namespace io {
class Loader;
}

using TextMap = std::map<std::string, std::string, std::less<>>;

/// The tensors of one file. Iteration gives (name, tensor) pairs in the order of the names.
///
/// An entry whose type the library lacks, such as U32 or F8_E4M3, is an error only when used: it
/// is counted and listed, but its tensor is undefined, and `at` and saving throw.
class LT_API NamedTensors {
 public:
  using Map = std::map<std::string, Tensor, std::less<>>;

  NamedTensors() = default;
  /// Throws `ErrorKind::argument` if a name comes twice.
  NamedTensors(std::initializer_list<Map::value_type> pairs, Location where = Location::current());
  /// The same from a map, or any other container of (name, tensor) pairs.
  template <class Pairs>
    requires std::convertible_to<typename Pairs::value_type::second_type, Tensor>
  NamedTensors(const Pairs& pairs, Location where = Location::current()) {
    for (const auto& [name, tensor] : pairs) add(name, tensor, where);
  }

  /// Throws `ErrorKind::argument` for an unknown name, `ErrorKind::type` for a type we lack.
  Tensor at(std::string_view name, Location where = Location::current()) const;
  bool contains(std::string_view name) const { return tensors_.contains(name); }
  std::size_t size() const { return tensors_.size(); }
  bool empty() const { return tensors_.empty(); }

  Map::const_iterator begin() const { return tensors_.begin(); }
  Map::const_iterator end() const { return tensors_.end(); }

  /// Adds an entry, or replaces the one of that name.
  void set(std::string_view name, Tensor tensor);
  /// Returns whether there was such an entry.
  bool erase(std::string_view name);

  /// The `__metadata__` of a safetensors file, which `save` writes back.
  const TextMap& metadata() const { return metadata_; }
  TextMap& metadata() { return metadata_; }
  /// The entries of types that we lack, each with the file's name for its type.
  const TextMap& unsupported() const { return unsupported_; }

 private:
  friend class io::Loader;
  void add(std::string_view name, Tensor tensor, Location where);

  std::filesystem::path path_;
  Map tensors_;
  TextMap metadata_;
  TextMap unsupported_;
};

struct LoadOptions {
  /// Maps the file instead of reading it. The tensors are read-only, and nobody may change the file
  /// in place while they live. What cannot be used as it lies is copied, all of an .npz included.
  bool map = false;
  /// Throws `ErrorKind::bound`, before reading any tensor, if together they take more than this.
  /// Their names, shapes and metadata have a limit of their own: as much again, plus 32 MiB.
  std::uint64_t max_bytes = UINT64_MAX;
};

/// Reads a safetensors file, the index of a sharded model or an .npz file, whichever the contents
/// are. A folder stands for its model.safetensors, and a missing file for its ".index.json".
LT_API NamedTensors load(const std::filesystem::path& path, const LoadOptions& options = {},
                         Location where = Location::current());
/// Throws `ErrorKind::type` for a type that we lack.
LT_API Tensor load_npy(const std::filesystem::path& path, const LoadOptions& options = {},
                       Location where = Location::current());

struct SaveOptions {
  /// Written over the entries of `NamedTensors::metadata`.
  TextMap metadata{};
  /// Unless 0, `path` is replaced by shards, and an index named as `path` plus ".index.json". A
  /// shard has at most this many bytes of elements, or else a single tensor.
  std::uint64_t shard_bytes = 0;
};

struct NpzOptions {
  bool compress = false;
};

// Saving evaluates the tensors, which may have any strides and device. It is atomic: after a
// failure or a crash, `path` loads as what was there before or as all that was saved. Saves to one
// path take turns, and a load meanwhile gets one whole model. A file keeps its permissions, and a
// read-only one throws `ErrorKind::file`.

/// Writes safetensors in place of the old model, whole or in shards.
/// A folder stands for its model.safetensors.
LT_API void save(const std::filesystem::path& path, const NamedTensors& tensors,
                 const SaveOptions& options = {}, Location where = Location::current());
LT_API void save_npy(const std::filesystem::path& path, const Tensor& tensor,
                     Location where = Location::current());
/// The format has no place for metadata.
LT_API void save_npz(const std::filesystem::path& path, const NamedTensors& tensors,
                     const NpzOptions& options = {}, Location where = Location::current());

}  // namespace lt
