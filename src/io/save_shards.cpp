#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "io/input_file.h"
#include "io/quote.h"
#include "io/safetensors_save.h"
#include "io/shard_index.h"

// No shard is ever written over. New shards get names that are free, one rename of the index
// switches from the old model to the new, and only then do the old shards go.

namespace lt::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".safetensors";

std::vector<NamedTensors> divide(const NamedTensors& tensors, std::uint64_t shard_bytes) {
  std::vector<NamedTensors> shards;
  std::uint64_t filled = 0;
  for (const auto& [name, tensor] : tensors) {
    if (shards.empty() || filled + bytes_in(tensor) > shard_bytes) {
      shards.emplace_back().metadata() = tensors.metadata();
      filled = 0;
    }
    shards.back().set(name, tensor);
    filled += bytes_in(tensor);
  }
  return shards;
}

std::string five_digits(std::size_t number) {
  const std::string digits = std::to_string(number);
  return std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits;
}

/// The custom is model-00001-of-00003.safetensors.
std::vector<fs::path> shard_paths(const fs::path& stem, std::size_t count, const std::string& tag) {
  const std::string ending = "-of-" + five_digits(count) + tag + std::string(extension);
  std::vector<fs::path> paths;
  paths.reserve(count);
  for (std::size_t i = 1; i <= count; ++i) {
    paths.emplace_back(stem.native() + "-" + five_digits(i) + ending);
  }
  return paths;
}

/// Those that are named after the model. An index may also point at files of other models.
std::set<fs::path> old_shards(const fs::path& index, const fs::path& stem, const Request& request) {
  std::set<fs::path> paths;
  const std::string prefix = stem.filename().native() + "-";
  try {
    InputFile file(index, request);
    for (const auto& [name, shard] : read_shard_index(file)) {
      if (shard.starts_with(prefix) && shard.ends_with(extension) &&
          shard.find_first_not_of("0123456789", prefix.size()) ==
              shard.find("-of-", prefix.size()) &&
          shard.find('/') == std::string::npos) {
        paths.insert(index.parent_path() / shard);
      }
    }
  } catch (const Error&) {
    return {};  // No index, or not one to be trusted with deleting.
  }
  return paths;
}

}  // namespace

void save_shards(const fs::path& path, const NamedTensors& tensors, std::uint64_t shard_bytes,
                 const Request& request) {
  if (!is_utf8(path.filename().native())) {
    request.fail(ErrorKind::argument, path, "cannot be named in an index: it is not UTF-8");
  }
  std::error_code ignored;
  const bool has_single_file = fs::exists(path, ignored);
  if (has_single_file && !fs::is_regular_file(path, ignored)) {
    request.fail(ErrorKind::file, path, "is not a regular file");
  }
  const fs::path folder = path.parent_path();
  const fs::path index_path = path.native() + std::string(index_suffix);
  const fs::path& model = has_single_file ? path : index_path;
  const fs::path stem = path.extension() == extension ? folder / path.stem() : path;
  const std::vector<NamedTensors> shards = divide(tensors, shard_bytes);

  // Names are not used again even once they are free: somebody may still be reading an old index.
  std::vector<fs::path> paths = shard_paths(stem, shards.size(), "");
  if (is_there(index_path) || std::ranges::any_of(paths, is_there)) {
    paths = shard_paths(stem, shards.size(), "-" + unique_tag());
  }
  const std::set<fs::path> obsolete = old_shards(index_path, stem, request);

  OutputFile index(index_path, model, request);
  std::size_t written = 0;
  try {
    TextMap homes;
    std::uint64_t total_bytes = 0;
    for (const NamedTensors& shard : shards) {
      for (const auto& [name, tensor] : shard) {
        homes[name] = paths[written].filename();
        total_bytes += bytes_in(tensor);
      }
      OutputFile file(paths[written], model, request);
      write_safetensors(file, shard);
      file.commit();
      ++written;
    }
    index.write(shard_index_for(homes, total_bytes));
    index.commit();
  } catch (...) {
    for (std::size_t i = 0; i < written; ++i) unlink(paths[i].c_str());
    throw;
  }

  // Readers prefer a single file to an index, so with one there, this is the switch.
  if (has_single_file && unlink(path.c_str()) != 0 && errno != ENOENT) {
    request.fail_with_errno(path, "hides the shards that replace it, and cannot be removed");
  }
  for (const fs::path& shard : obsolete) unlink(shard.c_str());
  sync_folder(folder);
}

}  // namespace lt::io
