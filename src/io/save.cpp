// `lt::save`, `lt::save_npy` and `lt::save_npz`: they check their arguments, evaluate the tensors
// and hand them to the format's writer.

#include <lt/io.h>

#include <new>
#include <string>
#include <system_error>
#include <vector>

#include "io/common/elements.h"
#include "io/common/entry.h"
#include "io/common/quote.h"
#include "io/numpy/npy_header.h"
#include "io/numpy/npz.h"
#include "io/safetensors/save.h"
#include "io/safetensors/shard_names.h"

namespace lt {
namespace {

namespace fs = std::filesystem;

void check_text(const char* role, const std::string& text, const io::ErrorContext& context) {
  if (io::is_utf8(text)) return;
  context.fail(ErrorKind::argument,
               std::string(role) + " must be UTF-8, but got " + io::quote(text));
}

/// Checks the tensors and their names, and evaluates them all in one plan, so that the work that
/// they share is done once.
void prepare(const NamedTensors& tensors, const io::ErrorContext& context) {
  for (const auto& [name, type] : tensors.unsupported()) {
    context.fail(ErrorKind::type, "tensor " + io::quote(name) + " " +
                                      io::unsupported_type_message(type) +
                                      "; erase it to save the others");
  }
  std::vector<Tensor> all;
  for (const auto& [name, tensor] : tensors) {
    check_text("a name", name, context);
    if (!tensor.defined()) {
      context.fail(ErrorKind::argument, "tensor " + io::quote(name) + " is undefined");
    }
    all.push_back(tensor);
  }
  eval(all, context.where);
}

fs::path model_at(const fs::path& path, const io::ErrorContext& context) {
  context.check_path(path);
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) return path / io::model_name;
  const std::string extension = path.extension();
  if (extension == ".npy" || extension == ".npz") {
    context.fail(ErrorKind::argument, path,
                 "would hold safetensors; write it with lt::save_" + extension.substr(1));
  }
  if (path.native().ends_with(io::index_suffix)) {
    context.fail(ErrorKind::argument, path,
                 "is the name of an index; leave out \".index.json\" and give shard_bytes");
  }
  return path;
}

}  // namespace

void save(const fs::path& path, const NamedTensors& tensors, const SaveOptions& options,
          Location where) {
  const io::ErrorContext context{"save", where};
  try {
    const fs::path model = model_at(path, context);
    if (tensors.contains("__metadata__")) {
      context.fail(ErrorKind::argument, "safetensors reserves the name \"__metadata__\"");
    }
    NamedTensors contents = tensors;
    for (const auto& [key, value] : options.metadata) contents.metadata()[key] = value;
    for (const auto& [key, value] : contents.metadata()) {
      check_text("metadata", key, context);
      check_text("metadata", value, context);
    }
    prepare(contents, context);
    const io::Destination destination(model, context);
    // An index of nothing would have no shard to keep the metadata in.
    if (options.shard_bytes != 0 && !contents.empty()) {
      io::save_shards(destination, contents, options.shard_bytes);
    } else {
      io::save_single_file(destination, contents);
    }
  } catch (const std::bad_alloc&) {
    context.fail(ErrorKind::memory, path, "cannot be written: out of memory");
  }
}

void save_npy(const fs::path& path, const Tensor& tensor, Location where) {
  const io::ErrorContext context{"save_npy", where};
  if (!tensor.defined()) context.fail(ErrorKind::argument, "the tensor is undefined");
  try {
    const Span<std::byte> elements = io::elements_of(tensor, where);
    const io::Destination destination(path, context);
    io::OutputFile file(destination);
    file.write(io::npy_header_for(tensor));
    file.write(elements);
    file.commit();
  } catch (const std::bad_alloc&) {
    context.fail(ErrorKind::memory, path, "cannot be written: out of memory");
  }
}

void save_npz(const fs::path& path, const NamedTensors& tensors, const NpzOptions& options,
              Location where) {
  const io::ErrorContext context{"save_npz", where};
  try {
    prepare(tensors, context);
    const io::Destination destination(path, context);
    io::OutputFile file(destination);
    io::write_npz(file, tensors, options);
    file.commit();
  } catch (const std::bad_alloc&) {
    context.fail(ErrorKind::memory, path, "cannot be written: out of memory");
  }
}

}  // namespace lt
