#include "io/numpy/npy_header.h"

#include <algorithm>
#include <array>
#include <span>

#include "io/common/format.h"
#include "io/numpy/npy_dictionary.h"

namespace lt::io {
namespace {

constexpr std::uint64_t version_end = npy_magic.size() + 2;

struct NumPyType {
  std::string_view code;
  DType dtype;
};

/// NumPy has no bf16. ml_dtypes, and so JAX, saves it as two anonymous bytes, as does MLX.
constexpr std::array numpy_types = std::to_array<NumPyType>({
    {"b1", boolean},
    {"u1", u8},
    {"i1", i8},
    {"i2", i16},
    {"i4", i32},
    {"i8", i64},
    {"f2", f16},
    {"V2", bf16},
    {"f4", f32},
    {"f8", f64},
    {"?", boolean},
});

void resolve_type(Entry& entry) {
  std::string_view code = entry.type_name;
  entry.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const auto* const type = std::ranges::find(numpy_types, code, &NumPyType::code);
  if (type != numpy_types.end()) entry.dtype = type->dtype;
}

/// Calling `numpy.save` again on an open file appends an array, and `numpy.load` reads the first.
bool array_follows(Source& source, std::uint64_t offset) {
  return source.size() - offset >= npy_magic.size() &&
         source.read_text(offset, npy_magic.size()) == npy_magic;
}

void locate_elements(Entry& entry, DType dtype, Source& source) {
  const auto array = [&] { return std::string(to_string(dtype)) + to_string(Shape(entry.sizes)); };
  const std::optional<std::uint64_t> bytes = byte_count(entry.sizes, 8 * size_of(dtype));
  if (!bytes) source.fail_damaged("it is " + array() + ", whose size in bytes overflows 63 bits");
  entry.end = entry.begin + *bytes;
  if (entry.end > source.size())
    source.fail_truncated(array() + " needs " + std::to_string(entry.end));
  if (entry.end < source.size() && !array_follows(source, entry.end)) {
    source.fail_damaged(std::to_string(source.size() - entry.end) +
                        " bytes at its end are no part of " + array());
  }
}

}  // namespace

Entry read_npy_header(Source& source, HeaderBudget& budget) {
  const std::string start = source.read_header(0, version_end);
  if (!start.starts_with(npy_magic)) source.fail(ErrorKind::format, "is not an .npy file");
  const int major = static_cast<unsigned char>(start[version_end - 2]);
  const int minor = static_cast<unsigned char>(start[version_end - 1]);
  if (major < 1 || major > 3 || minor != 0) {
    source.fail(ErrorKind::format, "has version " + std::to_string(major) + "." +
                                       std::to_string(minor) +
                                       " of the .npy format, but lt reads 1.0, 2.0 and 3.0");
  }

  const std::string field = source.read_header(version_end, major == 1 ? 2 : 4);
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < field.size(); ++i) {
    length |= std::uint64_t{static_cast<unsigned char>(field[i])} << (8 * i);
  }
  const std::uint64_t text_start = version_end + field.size();
  source.check_header(text_start, length);
  // The text is soon freed, but charging for it bounds the time spent on unpacking many headers.
  budget.charge(length, source);
  // NumPy itself stops at 10,000 bytes. Deflated, a header of 100 MB would fit into 100 KB.
  constexpr std::uint64_t longest = 1'000'000;
  if (length > longest && source.is_compressed()) {
    source.fail(ErrorKind::format, "declares a header of " + std::to_string(length) +
                                       " bytes, over the limit of 1 MB for a compressed one");
  }

  Entry entry = parse_npy_dictionary(source.read_text(text_start, length), source);
  entry.begin = entry.end = text_start + length;
  resolve_type(entry);
  if (entry.dtype) locate_elements(entry, *entry.dtype, source);
  return entry;
}

std::string npy_header_for(const Tensor& tensor) {
  std::string sizes;
  for (const std::int64_t size : tensor.sizes()) {
    sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
  }
  if (tensor.rank() == 1) sizes += ',';

  std::string text = size_of(tensor.dtype()) == 1 ? "{'descr': '|" : "{'descr': '<";
  text += std::ranges::find(numpy_types, tensor.dtype(), &NumPyType::dtype)->code;
  text += "', 'fortran_order': False, 'shape': (" + sizes + "), }";
  // Pad so that the elements start at a multiple of 64. Even at rank 16, the length fits the two
  // bytes that version 1.0 has for it.
  text.append(63 - (version_end + 2 + text.size()) % 64, ' ') += '\n';

  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                               static_cast<char>(text.size() / 256)};
  return std::string(npy_magic).append(version_and_length.data(), 4) + text;
}

}  // namespace lt::io
