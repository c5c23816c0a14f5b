#include "io/common/loader.h"

#include <lt/exchange.h>
#include <lt/ops/create.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

namespace lt::io {
namespace {

template <class Word>
void swap_bytes(std::span<std::byte> bytes, Word (*swapped)(Word)) {
  for (std::size_t i = 0; i < bytes.size(); i += sizeof(Word)) {
    Word word{};
    std::memcpy(&word, &bytes[i], sizeof(Word));
    word = swapped(word);
    std::memcpy(&bytes[i], &word, sizeof(Word));
  }
}

void swap_elements(std::span<std::byte> bytes, std::size_t width) {
  if (width == 2) swap_bytes(bytes, +[](std::uint16_t x) { return __builtin_bswap16(x); });
  if (width == 4) swap_bytes(bytes, +[](std::uint32_t x) { return __builtin_bswap32(x); });
  if (width == 8) swap_bytes(bytes, +[](std::uint64_t x) { return __builtin_bswap64(x); });
}

Tensor copied(Source& source, const Entry& entry, DType dtype, Location where) {
  const auto fill = [&](std::span<std::byte> bytes) {
    source.read(entry.begin, bytes);
    if (entry.big_endian) swap_elements(bytes, size_of(dtype));
  };
  if (!entry.column_major) return filled_by(fill, dtype, entry.sizes, where);

  const std::vector<std::int64_t> reversed(entry.sizes.rbegin(), entry.sizes.rend());
  Dims axes;
  for (std::size_t axis = reversed.size(); axis-- > 0;) axes.emplace_back(axis);
  return filled_by(fill, dtype, reversed, where).permute(axes, where).contiguous(where);
}

/// Whether kernels can work on the elements as the file has them.
bool usable_in_place(const std::byte* file, const Entry& entry, DType dtype) {
  if (entry.big_endian || entry.column_major || entry.begin % size_of(dtype) != 0) return false;
  // The formats allow any nonzero byte for true, but kernels rely on it being 1.
  return dtype != boolean || std::all_of(file + entry.begin, file + entry.end,
                                         [](std::byte flag) { return flag <= std::byte{1}; });
}

/// A read-only tensor that holds on to `owner`.
template <class Owner>
Tensor frozen(const void* data, const Entry& entry, DType dtype, Owner owner, Location where) {
  return from_blob(data, entry.sizes, dtype,
                   {.release = [owner = std::move(owner)] {}, .frozen = true}, where);
}

Tensor mapped(Source& source, const Entry& entry, DType dtype, Location where) {
  const std::shared_ptr<const std::byte> file = source.mapping();
  if (file && usable_in_place(file.get(), entry, dtype)) {
    return frozen(file.get() + entry.begin, entry, dtype, file, where);
  }
  // The copy is read-only too, so that what a program may do with a tensor does not depend on how
  // the file is laid out.
  const Span<std::byte> copy = copied(source, entry, dtype, where).bytes(where);
  return frozen(copy.data(), entry, dtype, copy, where);
}

}  // namespace

Loader::Loader(const std::filesystem::path& path, const LoadOptions& options, ErrorContext context)
    : options_(options), context_(context), budget_(options.max_bytes) {
  result_.path_ = path;
}

void Loader::reserve(const Entry& entry) {
  if (!entry.dtype) return;
  if (entry.bytes() > options_.max_bytes - reserved_bytes_) {
    context_.fail(ErrorKind::bound, result_.path_,
                  "holds at least " + std::to_string(reserved_bytes_ + entry.bytes()) +
                      " bytes of tensors, over the max_bytes of " +
                      std::to_string(options_.max_bytes));
  }
  reserved_bytes_ += entry.bytes();
}

Tensor Loader::read(Source& source, const Entry& entry) const {
  if (!entry.dtype) source.fail(ErrorKind::type, unsupported_type_message(entry.type_name));
  const DType dtype = *entry.dtype;
  try {
    return options_.map ? mapped(source, entry, dtype, context_.where)
                        : copied(source, entry, dtype, context_.where);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory) throw;
    source.fail(ErrorKind::memory, "does not fit in memory: the tensors take " +
                                       std::to_string(reserved_bytes_) + " bytes; " + error.what());
  }
}

void Loader::add(Source& source, const Entry& entry) {
  result_.set(entry.name, entry.dtype ? read(source, entry) : Tensor());
  if (!entry.dtype) result_.unsupported_[entry.name] = entry.type_name;
}

void Loader::add_metadata(TextMap metadata) { result_.metadata_.merge(metadata); }

}  // namespace lt::io
