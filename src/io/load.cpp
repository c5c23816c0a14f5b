#include <lt/io.h>

#include <new>
#include <string>
#include <system_error>
#include <utility>

#include "io/format.h"
#include "io/input_file.h"
#include "io/load_shards.h"
#include "io/loader.h"
#include "io/npy_header.h"
#include "io/npz.h"
#include "io/safetensors_header.h"
#include "io/shard_index.h"

namespace lt {
namespace {

namespace fs = std::filesystem;

/// The file that `path` stands for.
fs::path resolve(const fs::path& path, const io::Request& request) {
  request.check_path(path);
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  fs::path model = is_folder ? path / io::model_name : path;
  if (fs::exists(model, ignored)) return model;
  if (fs::path index = model.native() + std::string(io::index_suffix); io::is_there(index))
    return index;
  if (!is_folder || io::is_there(model)) return model;

  const bool has_pickle = io::is_there(path / "pytorch_model.bin") ||
                          io::is_there(path / "pytorch_model.bin.index.json");
  request.fail(
      ErrorKind::file, path,
      std::string("is a folder without model.safetensors or model.safetensors.index.json; ") +
          (has_pickle ? "its pytorch_model.bin is a Python pickle: convert it to safetensors"
                      : "name a file in it"));
}

void load_safetensors(io::InputFile& file, io::Loader& loader) {
  const io::Header header = io::read_safetensors_header(file);
  for (const io::Entry& entry : header.entries) loader.announce(entry);
  for (const io::Entry& entry : header.entries) loader.add(file, entry);
  loader.add_metadata(header.metadata);
}

}  // namespace

NamedTensors load(const fs::path& path, const LoadOptions& options, Location where) {
  const io::Request request{"load", where};
  try {
    io::InputFile file(resolve(path, request), request);
    io::Loader loader(file.path(), options, request);
    switch (io::format_of(file.start())) {
      case io::Format::safetensors: load_safetensors(file, loader); break;
      case io::Format::json: io::load_shards(file, loader); break;
      case io::Format::zip: io::load_npz(file, loader); break;
      default: io::refuse_format(file, "a safetensors file, an index or an .npz file");
    }
    return std::move(loader).result();
  } catch (const std::bad_alloc&) {
    request.fail(ErrorKind::memory, path, "does not fit in memory");
  }
}

Tensor load_npy(const fs::path& path, const LoadOptions& options, Location where) {
  const io::Request request{"load_npy", where};
  try {
    io::InputFile file(path, request);
    if (io::format_of(file.start()) != io::Format::npy) io::refuse_format(file, "an .npy file");
    const io::Entry entry = io::read_npy_header(file);
    io::Loader loader(path, options, request);
    loader.announce(entry);
    return loader.read(file, entry);
  } catch (const std::bad_alloc&) {
    request.fail(ErrorKind::memory, path, "does not fit in memory");
  }
}

}  // namespace lt
