#pragma once

// Reading tensors from files.

#include <lt/tensor.h>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace lt {

class NamedTensors;

/// Reads a safetensors file into memory; the file is not needed afterwards. Throws
/// `ErrorKind::file` if it cannot be read, and `ErrorKind::format` if it is damaged, of another
/// format, or past a limit (a header of 100 MB, rank 16).
LT_API NamedTensors load(const std::filesystem::path& path, Location where = Location::current());

/// The tensors of one file. Iteration gives (name, tensor) pairs in the order of the names.
///
/// An entry whose type the library lacks, such as U32 or F8_E4M3, is an error only when used: it
/// is counted and listed, but its tensor is undefined and `at` throws.
class LT_API NamedTensors {
 public:
  using Map = std::map<std::string, Tensor, std::less<>>;

  /// Throws `ErrorKind::argument` for an unknown name, `ErrorKind::type` for a type we lack.
  Tensor at(std::string_view name, Location where = Location::current()) const;
  bool contains(std::string_view name) const { return tensors_.contains(name); }
  std::size_t size() const { return tensors_.size(); }
  bool empty() const { return tensors_.empty(); }

  Map::const_iterator begin() const { return tensors_.begin(); }
  Map::const_iterator end() const { return tensors_.end(); }

 private:
  friend NamedTensors load(const std::filesystem::path& path, Location where);

  std::filesystem::path path_;
  Map tensors_;
  /// The file's name for the type of each undefined tensor.
  std::map<std::string, std::string, std::less<>> foreign_types_;
};

}  // namespace lt
