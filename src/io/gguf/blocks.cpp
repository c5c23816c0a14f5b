#include "io/gguf/blocks.h"

#include <lt/exchange.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

namespace lt::io {

/// Where one block goes, in the tensors of `QuantizedParts`.
struct BlockParts {
  std::uint8_t* codes;
  std::uint8_t* scale;  ///< An `f16`, as is the offset.
  std::uint8_t* offset;
  std::uint8_t* scale_factors;
  std::uint8_t* offset_factors;
};

namespace {

using Bytes = const std::uint8_t*;

/// The low halves of `count` bytes come first, and then their high halves.
void split_nibbles(Bytes from, int count, std::uint8_t* codes) {
  for (int i = 0; i < count; ++i) {
    codes[i] = from[i] & 15;
    codes[count + i] = from[i] >> 4;
  }
}

/// Returns what follows the scale and the offset.
template <bool HasOffset>
Bytes unpack_scale(Bytes block, const BlockParts& to) {
  std::memcpy(to.scale, block, 2);
  if (HasOffset) std::memcpy(to.offset, block + 2, 2);
  return block + (HasOffset ? 4 : 2);
}

template <bool HasOffset>
void unpack_q4(Bytes block, const BlockParts& to) {
  split_nibbles(unpack_scale<HasOffset>(block, to), 16, to.codes);
}

/// A word with the top bit of each code comes before the nibbles.
template <bool HasOffset>
void unpack_q5(Bytes block, const BlockParts& to) {
  const Bytes tops = unpack_scale<HasOffset>(block, to);
  split_nibbles(tops + 4, 16, to.codes);
  for (int i = 0; i < 32; ++i) to.codes[i] |= ((tops[i / 8] >> (i % 8)) & 1) << 4;
}

void unpack_q8(Bytes block, const BlockParts& to) {
  const Bytes signed_codes = unpack_scale<false>(block, to);
  for (int i = 0; i < 32; ++i) to.codes[i] = signed_codes[i] ^ 128;
}

/// Twelve bytes hold factors of six bits for eight groups. Those of groups 0 to 3 are whole, and
/// the two spare bits above each complete a nibble of groups 4 to 7.
Bytes unpack_factors(Bytes packed, const BlockParts& to) {
  for (int i = 0; i < 4; ++i) {
    to.scale_factors[i] = packed[i] & 63;
    to.offset_factors[i] = packed[4 + i] & 63;
    to.scale_factors[4 + i] = (packed[8 + i] & 15) | (packed[i] >> 6 << 4);
    to.offset_factors[4 + i] = (packed[8 + i] >> 4) | (packed[4 + i] >> 6 << 4);
  }
  to.offset[1] ^= 128;  // Its sign, since these types subtract it.
  return packed + 12;
}

void unpack_q4_k(Bytes block, const BlockParts& to) {
  const Bytes nibbles = unpack_factors(unpack_scale<true>(block, to), to);
  for (int i = 0; i < 256; i += 64) split_nibbles(nibbles + (i / 2), 32, to.codes + i);
}

/// Bit g of each of 32 bytes is the top bit of a code in group g.
void unpack_q5_k(Bytes block, const BlockParts& to) {
  const Bytes tops = unpack_factors(unpack_scale<true>(block, to), to);
  for (int i = 0; i < 256; i += 64) split_nibbles(tops + 32 + (i / 2), 32, to.codes + i);
  for (int i = 0; i < 256; ++i) to.codes[i] |= ((tops[i % 32] >> (i / 32)) & 1) << 4;
}

/// The nibbles, the top two bits, the factors and then the scale. Each half has its own 64 bytes of
/// the first and 32 of the second.
void unpack_q6_k(Bytes block, const BlockParts& to) {
  for (std::ptrdiff_t half = 0; half < 2; ++half) {
    std::uint8_t* codes = to.codes + (128 * half);
    const Bytes tops = block + 128 + (32 * half);
    split_nibbles(block + (64 * half), 64, codes);
    for (int i = 0; i < 128; ++i) codes[i] |= ((tops[i % 32] >> (i / 32 * 2)) & 3) << 4;
  }
  std::memcpy(to.scale_factors, block + 192, 16);
  unpack_scale<false>(block + 208, to);
}

constexpr BlockFormat kQ40{4, 32, 32, 18, false, unpack_q4<false>};
constexpr BlockFormat kQ41{4, 32, 32, 20, true, unpack_q4<true>};
constexpr BlockFormat kQ50{5, 32, 32, 22, false, unpack_q5<false>};
constexpr BlockFormat kQ51{5, 32, 32, 24, true, unpack_q5<true>};
constexpr BlockFormat kQ80{8, 32, 32, 34, false, unpack_q8};
constexpr BlockFormat kQ4K{4, 32, 256, 144, true, unpack_q4_k};
constexpr BlockFormat kQ5K{5, 32, 256, 176, true, unpack_q5_k};
constexpr BlockFormat kQ6K{6, 16, 256, 210, false, unpack_q6_k};

constexpr auto kTypes = std::to_array<GgufType>({
    {0, "F32", f32},
    {1, "F16", f16},
    {2, "Q4_0", {}, &kQ40},
    {3, "Q4_1", {}, &kQ41},
    {6, "Q5_0", {}, &kQ50},
    {7, "Q5_1", {}, &kQ51},
    {8, "Q8_0", {}, &kQ80},
    {9, "Q8_1"},
    {10, "Q2_K"},
    {11, "Q3_K"},
    {12, "Q4_K", {}, &kQ4K},
    {13, "Q5_K", {}, &kQ5K},
    {14, "Q6_K", {}, &kQ6K},
    {15, "Q8_K"},
    {16, "IQ2_XXS"},
    {17, "IQ2_XS"},
    {18, "IQ3_XXS"},
    {19, "IQ1_S"},
    {20, "IQ4_NL"},
    {21, "IQ3_S"},
    {22, "IQ2_S"},
    {23, "IQ4_XS"},
    {24, "I8", i8},
    {25, "I16", i16},
    {26, "I32", i32},
    {27, "I64", i64},
    {28, "F64", f64},
    {29, "IQ1_M"},
    {30, "BF16", bf16},
    {34, "TQ1_0"},
    {35, "TQ2_0"},
    {39, "MXFP4"},
});

/// One of the parts, while it is being filled.
class Plane {
 public:
  Plane(DType dtype, std::int64_t rows, std::int64_t blocks_per_row, std::int64_t per_block)
      : dtype_(dtype),
        sizes_{rows, blocks_per_row * per_block},
        step_(per_block * static_cast<std::int64_t>(size_of(dtype))),
        bytes_(std::make_shared<std::vector<std::uint8_t>>(rows * blocks_per_row * step_)) {}

  std::uint8_t* at(std::int64_t block) const { return bytes_->data() + (block * step_); }
  Tensor tensor(Location where) const {
    return from_blob(static_cast<const void*>(bytes_->data()), sizes_, dtype_,
                     {.release = [owner = bytes_] {}, .frozen = true}, where);
  }

 private:
  DType dtype_;
  std::vector<std::int64_t> sizes_;
  std::int64_t step_;
  std::shared_ptr<std::vector<std::uint8_t>> bytes_;
};

}  // namespace

const GgufType* find_gguf_type(std::uint32_t id) {
  const auto* found = std::ranges::find(kTypes, id, &GgufType::id);
  return found != kTypes.end() ? found : nullptr;
}

Quantized read_blocks(Source& source, const Entry& entry, const BlockFormat& format,
                      Location where) {
  std::int64_t rows = 1;
  for (const std::int64_t size : std::span(entry.sizes).first(entry.sizes.size() - 1)) rows *= size;
  const std::int64_t per_row = entry.sizes.back() / format.elements;
  const std::int64_t groups = format.elements / format.group;
  const std::int64_t factors = groups > 1 ? groups : 0;
  const Plane codes(u8, rows, per_row, format.elements);
  const Plane scales(f16, rows, per_row, 1);
  const Plane offsets(f16, rows, per_row, format.has_offsets ? 1 : 0);
  const Plane scale_factors(i8, rows, per_row, factors);
  const Plane offset_factors(i8, rows, per_row, format.has_offsets ? factors : 0);

  constexpr std::int64_t kBlocksPerRead = 1024;
  std::vector<std::uint8_t> buffer;
  for (std::int64_t first = 0; first < rows * per_row; first += kBlocksPerRead) {
    const std::int64_t count = std::min(kBlocksPerRead, (rows * per_row) - first);
    buffer.resize(count * format.bytes);
    source.read(entry.begin + (first * format.bytes), std::as_writable_bytes(std::span(buffer)));
    for (std::int64_t i = first; i < first + count; ++i) {
      format.unpack(
          &buffer[(i - first) * format.bytes],
          {codes.at(i), scales.at(i), offsets.at(i), scale_factors.at(i), offset_factors.at(i)});
    }
  }

  QuantizedParts parts{.codes = codes.tensor(where),
                       .bits = format.bits,
                       .group = format.group,
                       .scales = scales.tensor(where),
                       .groups_per_scale = groups};
  if (format.has_offsets) parts.offsets = offsets.tensor(where);
  if (factors > 0) parts.scale_factors = scale_factors.tensor(where);
  if (factors > 0 && format.has_offsets) parts.offset_factors = offset_factors.tensor(where);
  return Quantized(parts, where);
}

}  // namespace lt::io
