#include <lt/frontend.h>
#include <lt/gguf.h>

#include <new>

#include "io/common/loader.h"
#include "io/common/quote.h"
#include "io/gguf/header.h"

namespace lt {

struct Gguf::File {
  File(const std::filesystem::path& path, const LoadOptions& options, io::ErrorContext context)
      : input(path, context),
        loader(path, options, context),
        header(io::read_gguf_header(input, loader.budget())) {
    for (const auto& [name, tensor] : header.tensors) {
      io::Entry stored = tensor.entry;
      if (tensor.blocks != nullptr) stored.dtype = u8;
      loader.reserve(stored);
      entries[name] = {tensor.entry.type_name, tensor.entry.sizes, tensor.blocks != nullptr};
    }
    // Made now, so that reading changes nothing.
    if (options.map) input.mapping();
  }

  const io::GgufTensor& find(std::string_view name, const io::ErrorContext& context) const {
    const auto found = header.tensors.find(name);
    if (found == header.tensors.end())
      context.fail(ErrorKind::argument, input.path(), "has no tensor " + io::quote(name));
    const auto& [entry, blocks] = found->second;
    if (!entry.dtype && blocks == nullptr)
      context.fail(ErrorKind::type, input.path(),
                   "has " + io::quote(name) + " as " + entry.type_name +
                       ", but lt reads only Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q4_K, Q5_K, Q6_K and "
                       "types that are not quantised");
    return found->second;
  }

  Quantized quantized(std::string_view name, const io::ErrorContext& context) try {
    const auto& [entry, blocks] = find(name, context);
    if (blocks == nullptr)
      context.fail(ErrorKind::type, input.path(),
                   "has " + io::quote(name) + " as " + entry.type_name +
                       ", which is not quantised; read it with tensor()");
    const frontend::OutsideTrace lazy;
    return io::read_blocks(input, entry, *blocks, context.where);
  } catch (const std::bad_alloc&) {
    context.fail(ErrorKind::memory, input.path(), "does not fit in memory");
  }

  io::InputFile input;
  io::Loader loader;
  io::GgufHeader header;
  Entries entries;
};

Gguf::Gguf(const std::filesystem::path& path, const LoadOptions& options, Location where) {
  const io::ErrorContext context{"Gguf", where};
  try {
    file_ = std::make_shared<File>(path, options, context);
  } catch (const std::bad_alloc&) {
    context.fail(ErrorKind::memory, path, "does not fit in memory");
  }
}

const Gguf::Metadata& Gguf::metadata() const { return file_->header.metadata; }

const Gguf::Entries& Gguf::entries() const { return file_->entries; }

Tensor Gguf::tensor(std::string_view name, Location where) const {
  const io::ErrorContext context{"Gguf::tensor", where};
  const auto& [entry, blocks] = file_->find(name, context);
  if (blocks == nullptr) return file_->loader.read(file_->input, entry);
  return dequantize(file_->quantized(name, context), where).reshape(entry.sizes, where);
}

Quantized Gguf::quantized(std::string_view name, Location where) const {
  return file_->quantized(name, {"Gguf::quantized", where});
}

}  // namespace lt
