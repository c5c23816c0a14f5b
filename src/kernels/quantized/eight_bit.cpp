// Each segment's sum is an exact integer, which is then scaled and added in `f32`, in order.

#include "kernels/quantized/eight_bit.h"

#include <algorithm>
#include <cstring>

#include "kernels/system/machine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized/eight_bit.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kPanel = QuantizedMatrix::kPanel;
constexpr std::int64_t kChunk = QuantizedMatrix::kChunk;

/// The operands of a register tile, from its first row on.
struct TileOperands {
  RoundedRows rows;
  const std::uint32_t* words;
  const SegmentScales* segments;
  float* out;
  std::int64_t out_stride;
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

using Words = Vector<std::int32_t>;
using Floats = Vector<float>;

// The instructions that Highway 1.0.3 lacks. The codes are unsigned bytes, and `x` signed ones.
#if HWY_TARGET <= HWY_AVX3
constexpr int kTallest = 8;
bool has_vnni() { return machine().has_avx512_vnni; }

HWY_INLINE Words pair_sums(Words codes, Words x) {
  return {_mm512_maddubs_epi16(codes.raw, x.raw)};
}
HWY_INLINE Words widened(Words pairs) {
  return {_mm512_madd_epi16(pairs.raw, _mm512_set1_epi16(1))};
}
HWY_INLINE Words add_quads(Words sums, Words codes, Words x) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(codes.raw), "v"(x.raw));
  return sums;
}
#else
constexpr int kTallest = 4;
bool has_vnni() { return machine().has_avx_vnni; }

HWY_INLINE Words pair_sums(Words codes, Words x) {
  return {_mm256_maddubs_epi16(codes.raw, x.raw)};
}
HWY_INLINE Words widened(Words pairs) {
  return {_mm256_madd_epi16(pairs.raw, _mm256_set1_epi16(1))};
}
HWY_INLINE Words add_quads(Words sums, Words codes, Words x) {
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.raw) : "x"(codes.raw), "x"(x.raw));
  return sums;
}
#endif

/// `Rows` rows by a panel.
///
/// VNNI adds four products to a sum of 32 bits. Without it, pairs of products are added in 16 bits,
/// which saturate. So several steps are added up at that width only as far as the largest codes
/// allow: see `RoundedRows`.
template <int Bits, int Segments, int Rows, bool Vnni>
class RoundedTile {
 public:
  /// The first tile of a panel reads it from memory, and so `prefetches`.
  static HWY_NOINLINE void multiply(const TileOperands& in, bool prefetches) {
    Grid<Floats> totals{};
    const std::int64_t chunks = in.rows.chunks;
    const auto* words = reinterpret_cast<const std::int32_t*>(in.words);
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk, words += Bits * kPanel) {
      if (prefetches) {
        HWY_UNROLL(8)
        for (int line = 0; line < Bits; ++line)
          __builtin_prefetch(words + ((kLinesAhead + line) * kPanel));
      }
      HWY_UNROLL(2)
      for (int part = 0; part < Segments; ++part) {
        const std::int64_t segment = (chunk * Segments) + part;
        Grid<Words> sums{};
        sum_segment(words, in.rows.codes + (chunk * kChunk), chunks * kChunk, part, sums);
        add_scaled(sums, in.segments[segment], in.rows.scales + segment, chunks * Segments, totals);
      }
    }
    for_each([&](std::int64_t r, std::int64_t v) HWY_ATTR {
      hn::StoreU(totals[r][v], Tag<float>(), in.out + (r * in.out_stride) + (v * kLanes<float>));
    });
  }

 private:
  static constexpr int kVectors = kPanel / kLanes<float>;
  template <class T>
  using Grid = std::array<std::array<T, kVectors>, Rows>;

  static constexpr int kLinesAhead = 32;
  static constexpr int kSteps = 8 / Segments;
  static constexpr int kNarrowSteps = std::min(kSteps, 1 << (8 - Bits));

  template <class Action>
  static HWY_INLINE void for_each(const Action& action) {
    HWY_UNROLL(8)
    for (int i = 0; i < kVectors * Rows; ++i) action(i / kVectors, i % kVectors);
  }

  static HWY_INLINE Words codes_at(const std::int32_t* words, int step) {
    const Tag<std::int32_t> d;
    if constexpr (Bits == 8) return hn::LoadU(d, words + (step * kPanel));
    const Words both = hn::LoadU(d, words + (step % 4 * kPanel));
    const Words low = hn::And(step < 4 ? both : hn::ShiftRight<4>(both), hn::Set(d, 0x0F0F0F0F));
    if constexpr (constexpr int kHigh = Bits - 4; kHigh == 1 || kHigh == 2) {
      const Words word = hn::LoadU(d, words + ((4 + (step % kHigh)) * kPanel));
      const int shift = (step / kHigh * kHigh) - 4;
      const Words high =
          shift < 0 ? hn::ShiftLeftSame(word, -shift) : hn::ShiftRightSame(word, shift);
      return hn::Or(low, hn::And(high, hn::Set(d, 0x10101010 * ((1 << kHigh) - 1))));
    }
    return low;
  }

  static HWY_INLINE Words add_pairs(Words a, Words b) {
    const Tag<std::int16_t> d;
    return hn::BitCast(Tag<std::int32_t>(), hn::Add(hn::BitCast(d, a), hn::BitCast(d, b)));
  }

  /// Keeps the compiler from regrouping the sums, which would leave them too few registers.
  static HWY_INLINE Words pinned(Words sum) {
    asm volatile("" : "+v"(sum.raw));
    return sum;
  }

  static HWY_INLINE void sum_segment(const std::int32_t* words, const std::int8_t* codes,
                                     std::int64_t row_bytes, int part, Grid<Words>& sums) {
    Grid<Words> pairs;
    HWY_UNROLL(8)
    for (int i = 0; i < kSteps; ++i) {
      const int step = (part * kSteps) + i;
      std::array<Words, kVectors> weights;
      HWY_UNROLL(2)
      for (int v = 0; v < kVectors; ++v)
        weights[v] = pinned(codes_at(words + (v * kLanes<float>), step));
      for_each([&](std::int64_t r, std::int64_t v) HWY_ATTR {
        std::int32_t four = 0;
        std::memcpy(&four, codes + (r * row_bytes) + (step * sizeof four), sizeof four);
        const Words x = hn::Set(Tag<std::int32_t>(), four);
        Words& sum = sums[r][v];
        if constexpr (Vnni) {
          sum = pinned(add_quads(sum, weights[v], x));
        } else {
          const Words terms = pair_sums(weights[v], x);
          Words& pair = pairs[r][v];
          pair = pinned(i % kNarrowSteps == 0 ? terms : add_pairs(pair, terms));
          if ((i + 1) % kNarrowSteps == 0)
            sum = pinned(i < kNarrowSteps ? widened(pair) : hn::Add(sum, widened(pair)));
        }
      });
    }
  }

  static HWY_INLINE void add_scaled(const Grid<Words>& sums, const SegmentScales& weight,
                                    const RoundedScale* rows, std::int64_t row_stride,
                                    Grid<Floats>& totals) {
    for_each([&](std::int64_t r, std::int64_t v) HWY_ATTR {
      const Tag<float> d;
      const RoundedScale& row = rows[r * row_stride];
      const Floats bias =
          hn::Mul(hn::Load(d, &weight.bias[v * kLanes<float>]), hn::Set(d, row.sum));
      const Floats unscaled = hn::MulAdd(hn::ConvertTo(d, sums[r][v]),
                                         hn::Load(d, &weight.scale[v * kLanes<float>]), bias);
      totals[r][v] = hn::MulAdd(unscaled, hn::Set(d, row.scale), totals[r][v]);
    });
  }
};

/// Takes as many rows as it can in the tallest tiles, and the rest in tiles of half the height.
template <int Bits, int Segments, bool Vnni, int Rows = kTallest>
void multiply_tiles(TileOperands in, std::int64_t count, bool is_first = true) {
  for (; count >= Rows; count -= Rows, is_first = false) {
    RoundedTile<Bits, Segments, Rows, Vnni>::multiply(in, is_first);
    in.rows = in.rows.from(Rows);
    in.out += Rows * in.out_stride;
  }
  if constexpr (Rows > 1) multiply_tiles<Bits, Segments, Vnni, Rows / 2>(in, count, is_first);
}

template <int Bits, int Segments>
void multiply_rows(const TileOperands& in, std::int64_t count) {
  if (has_vnni()) return multiply_tiles<Bits, Segments, true>(in, count);
  multiply_tiles<Bits, Segments, false>(in, count);
}

#else

/// The codes of a chunk, a line for each lane.
template <int Bits>
std::array<std::array<std::int16_t, kChunk>, kPanel> codes_of(const std::uint32_t* words) {
  constexpr int kLow = Bits == 8 ? 8 : 4;
  const auto field = [&](int first, int width, std::int64_t lane, int column) {
    const int step = column / 4;
    const std::uint32_t word = words[((first + (step % width)) * kPanel) + lane];
    return static_cast<int>((word >> ((column % 4 * 8) + (step / width * width))) &
                            ((1U << width) - 1));
  };
  std::array<std::array<std::int16_t, kChunk>, kPanel> codes;
  for (std::int64_t lane = 0; lane < kPanel; ++lane) {
    HWY_UNROLL(32)
    for (int column = 0; column < kChunk; ++column) {
      std::int16_t& code = codes[lane][column];
      code = static_cast<std::int16_t>(field(0, kLow, lane, column));
      if constexpr (Bits > kLow) code += field(kLow, Bits - kLow, lane, column) << kLow;
    }
  }
  return codes;
}

/// Plain C++, whose dot products compilers know how to vectorise.
template <int Bits, int Segments>
void multiply_rows(const TileOperands& in, std::int64_t count) {
  constexpr int kLength = kChunk / Segments;
  for (std::int64_t r = 0; r < count; ++r) std::fill_n(in.out + (r * in.out_stride), kPanel, 0.0F);
  for (std::int64_t chunk = 0; chunk < in.rows.chunks; ++chunk) {
    const auto weights = codes_of<Bits>(in.words + (chunk * Bits * kPanel));
    for (std::int64_t i = 0; i < count * Segments; ++i) {
      const RoundedRows row = in.rows.from(i / Segments);
      const std::int64_t segment = (chunk * Segments) + (i % Segments);
      const std::int8_t* x = row.codes + (segment * kLength);
      const auto [scale, sum] = row.scales[segment];
      float* totals = in.out + (i / Segments * in.out_stride);
      for (std::int64_t lane = 0; lane < kPanel; ++lane) {
        const std::int16_t* w = &weights[lane][i % Segments * kLength];
        int dot = 0;
        for (int j = 0; j < kLength; ++j) dot += w[j] * x[j];
        const SegmentScales& weight = in.segments[segment];
        totals[lane] +=
            ((static_cast<float>(dot) * weight.scale[lane]) + (weight.bias[lane] * sum)) * scale;
      }
    }
  }
}

#endif

template <int Bits>
void multiply_codes(const TileOperands& in, std::int64_t count) {
  (in.rows.segments_per_chunk == 2 ? multiply_rows<Bits, 2> : multiply_rows<Bits, 1>)(in, count);
}

void target_multiply_rounded(const RoundedRows& rows, std::int64_t count,
                             const QuantizedMatrix& weight, std::int64_t panel,
                             SegmentScales* scratch, float* out, std::int64_t out_stride) {
  decode_scales(weight, panel, scratch);
  const TileOperands in{rows, weight.words_at(panel, 0), scratch, out, out_stride};
  switch (weight.bits) {
    case 4: return multiply_codes<4>(in, count);
    case 5: return multiply_codes<5>(in, count);
    case 6: return multiply_codes<6>(in, count);
    default: return multiply_codes<8>(in, count);
  }
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_multiply_rounded);

void multiply_rounded(const RoundedRows& rows, std::int64_t count, const QuantizedMatrix& weight,
                      std::int64_t panel, SegmentScales* scratch, float* out,
                      std::int64_t out_stride) {
  HWY_DYNAMIC_DISPATCH(target_multiply_rounded)(rows, count, weight, panel, scratch, out,
                                                out_stride);
}

}  // namespace lt::kernels
#endif
