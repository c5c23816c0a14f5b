// `lt::load` and `lt::load_npy`: they find the file, detect its format and hand it to that format's
// reader.

#include <lt/io.h>

#include <array>
#include <new>
#include <string>
#include <system_error>
#include <utility>

#include "io/common/format.h"
#include "io/common/loader.h"
#include "io/disk/input_file.h"
#include "io/numpy/npy_header.h"
#include "io/numpy/npz.h"
#include "io/safetensors/header.h"
#include "io/safetensors/load_shards.h"
#include "io/safetensors/shard_names.h"

namespace lt {
namespace {

namespace fs = std::filesystem;

/// Returns the file to open: `model`, or its index if only that exists. `model` is `path` itself,
/// or model.safetensors inside it if `path` is a folder.
fs::path resolve(const fs::path& path, const fs::path& model, const io::ErrorContext& context) {
  std::error_code ignored;
  if (fs::exists(model, ignored)) return model;
  if (fs::path index = io::index_path_of(model); io::entry_exists(index)) return index;
  if (model == path || io::entry_exists(model)) return model;

  const bool has_pickle = io::entry_exists(path / "pytorch_model.bin") ||
                          io::entry_exists(path / "pytorch_model.bin.index.json");
  context.fail(
      ErrorKind::file, path,
      std::string("is a folder without model.safetensors or model.safetensors.index.json; ") +
          (has_pickle ? "its pytorch_model.bin is a Python pickle: convert it to safetensors"
                      : "name a file in it"));
}

void load_safetensors(io::InputFile& file, io::Loader& loader) {
  io::Header header = io::read_safetensors_header(file, loader.budget());
  for (const io::Entry& entry : header.entries) loader.reserve(entry);
  for (const io::Entry& entry : header.entries) loader.add(file, entry);
  loader.add_metadata(std::move(header.metadata));
}

NamedTensors load_file(const fs::path& path, const LoadOptions& options,
                       const io::ErrorContext& context) {
  io::InputFile file(path, context);
  io::Loader loader(path, options, context);
  switch (io::format_of(file.start())) {
    case io::Format::safetensors: load_safetensors(file, loader); break;
    case io::Format::json: io::load_shards(file, loader); break;
    case io::Format::zip: io::load_npz(file, loader); break;
    default: io::refuse_format(file, "a safetensors file, an index or an .npz file");
  }
  return std::move(loader).result();
}

/// Loads the model, and retries if a concurrent save replaces it and removes a file that has not
/// been opened yet. Loads take no lock, so that they need no write permission and block nobody.
NamedTensors load_latest(const fs::path& path, const LoadOptions& options,
                         const io::ErrorContext& context) {
  context.check_path(path);
  std::error_code ignored;
  const fs::path model = fs::is_directory(path, ignored) ? path / io::model_name : path;
  const auto versions = [&] {
    return std::array{io::InputFile::version_at(model),
                      io::InputFile::version_at(io::index_path_of(model))};
  };
  constexpr int most_attempts = 100;
  for (int attempt = 1;; ++attempt) {
    const auto before = versions();
    try {
      return load_file(resolve(path, model, context), options, context);
    } catch (const Error&) {
      if (attempt == most_attempts || versions() == before) throw;
    }
  }
}

}  // namespace

NamedTensors load(const fs::path& path, const LoadOptions& options, Location where) {
  const io::ErrorContext context{"load", where};
  try {
    return load_latest(path, options, context);
  } catch (const std::bad_alloc&) {
    context.fail(ErrorKind::memory, path, "does not fit in memory");
  }
}

Tensor load_npy(const fs::path& path, const LoadOptions& options, Location where) {
  const io::ErrorContext context{"load_npy", where};
  try {
    io::InputFile file(path, context);
    if (io::format_of(file.start()) != io::Format::npy) io::refuse_format(file, "an .npy file");
    io::Loader loader(path, options, context);
    const io::Entry entry = io::read_npy_header(file, loader.budget());
    loader.reserve(entry);
    return loader.read(file, entry);
  } catch (const std::bad_alloc&) {
    context.fail(ErrorKind::memory, path, "does not fit in memory");
  }
}

}  // namespace lt
