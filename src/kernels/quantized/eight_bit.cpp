// Each segment's sum is an exact integer, which is then scaled and added in `f32`, in order.

#include "kernels/quantized/eight_bit.h"

#include <algorithm>
#include <cstring>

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

/// `Rows` rows by a panel, which is two vectors.
///
/// `vpmaddubsw` adds pairs of products in 16 bits, and saturates. So several steps are added up at
/// that width only as far as the largest codes allow: see `RoundedRows`.
template <int Bits, int Segments, int Rows>
class RoundedTile {
 public:
  /// The first tile of a panel reads it from memory, and so `prefetches`.
  static HWY_NOINLINE void multiply(const TileOperands& in, bool prefetches) {
    Grid<Floats> totals{};
    const std::int64_t chunks = in.rows.chunks;
    const std::uint32_t* words = in.words;
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk, words += Bits * kPanel) {
      if (prefetches) {
        HWY_UNROLL(8)
        for (int line = 0; line < Bits; ++line)
          __builtin_prefetch(words + ((kLinesAhead + line) * kPanel));
      }
      HWY_UNROLL(2)
      for (int part = 0; part < Segments; ++part) {
        const std::int64_t segment = (chunk * Segments) + part;
        Grid<Integers> sums;
        sum_segment(words, in.rows.codes + (chunk * kChunk), chunks * kChunk, part, sums);
        add_scaled(sums, in.segments[segment], in.rows.scales + segment, chunks * Segments, totals);
      }
    }
    for_each([&](std::int64_t r, std::int64_t v) HWY_ATTR {
      _mm256_storeu_ps(in.out + (r * in.out_stride) + (v * 8), totals[r][v].raw);
    });
  }

 private:
  using Integers = hn::Vec256<std::int32_t>;
  using Floats = hn::Vec256<float>;
  template <class T>
  using Grid = std::array<std::array<T, 2>, Rows>;

  static constexpr int kLinesAhead = 32;
  static constexpr int kSteps = 8 / Segments;
  static constexpr int kNarrowSteps = std::min(kSteps, 1 << (8 - Bits));

  template <class Action>
  static HWY_INLINE void for_each(const Action& action) {
    HWY_UNROLL(8)
    for (int i = 0; i < 2 * Rows; ++i) action(i / 2, i % 2);
  }

  static HWY_INLINE __m256i load(const std::uint32_t* words, int word) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(words + (word * kPanel)));
  }

  static HWY_INLINE __m256i codes_at(const std::uint32_t* words, int step) {
    if constexpr (Bits == 8) return load(words, step);
    const __m256i low = _mm256_and_si256(_mm256_srli_epi32(load(words, step % 4), step / 4 * 4),
                                         _mm256_set1_epi8(15));
    if constexpr (constexpr int kHigh = Bits - 4; kHigh == 1 || kHigh == 2) {
      const __m256i word = load(words, 4 + (step % kHigh));
      const int shift = (step / kHigh * kHigh) - 4;
      const __m256i high =
          shift < 0 ? _mm256_slli_epi32(word, -shift) : _mm256_srli_epi32(word, shift);
      return _mm256_or_si256(low,
                             _mm256_and_si256(high, _mm256_set1_epi8(((1 << kHigh) - 1) << 4)));
    }
    return low;
  }

  /// Keeps the compiler from regrouping the sums, which would leave them too few registers.
  static HWY_INLINE __m256i pinned(__m256i sum) {
    asm volatile("" : "+x"(sum));
    return sum;
  }

  static HWY_INLINE void sum_segment(const std::uint32_t* words, const std::int8_t* codes,
                                     std::int64_t row_bytes, int part, Grid<Integers>& sums) {
    Grid<Integers> pairs;
    HWY_UNROLL(8)
    for (int i = 0; i < kSteps; ++i) {
      const int step = (part * kSteps) + i;
      const std::array weights = {Integers{pinned(codes_at(words, step))},
                                  Integers{pinned(codes_at(words + 8, step))}};
      for_each([&](std::int64_t r, std::int64_t v) HWY_ATTR {
        std::int32_t four = 0;
        std::memcpy(&four, codes + (r * row_bytes) + (step * sizeof four), sizeof four);
        const __m256i terms = _mm256_maddubs_epi16(weights[v].raw, _mm256_set1_epi32(four));
        __m256i& pair = pairs[r][v].raw;
        pair = pinned(i % kNarrowSteps == 0 ? terms : _mm256_add_epi16(pair, terms));
        if ((i + 1) % kNarrowSteps != 0) return;
        const __m256i wide = _mm256_madd_epi16(pair, _mm256_set1_epi16(1));
        sums[r][v].raw = pinned(i < kNarrowSteps ? wide : _mm256_add_epi32(sums[r][v].raw, wide));
      });
    }
  }

  static HWY_INLINE void add_scaled(const Grid<Integers>& sums, const SegmentScales& weight,
                                    const RoundedScale* rows, std::int64_t row_stride,
                                    Grid<Floats>& totals) {
    for_each([&](std::int64_t r, std::int64_t v) HWY_ATTR {
      const RoundedScale& row = rows[r * row_stride];
      const __m256 unscaled = _mm256_fmadd_ps(
          _mm256_cvtepi32_ps(sums[r][v].raw), _mm256_load_ps(&weight.scale[v * 8]),
          _mm256_mul_ps(_mm256_load_ps(&weight.bias[v * 8]), _mm256_set1_ps(row.sum)));
      totals[r][v].raw = _mm256_fmadd_ps(unscaled, _mm256_set1_ps(row.scale), totals[r][v].raw);
    });
  }
};

template <int Bits, int Segments>
void multiply_rows(TileOperands in, std::int64_t count) {
  constexpr std::int64_t kTall = 4;
  for (std::int64_t left = count; left > 0;) {
    const std::int64_t rows = left >= kTall ? kTall : std::min<std::int64_t>(left, 2);
    const auto multiply = rows == kTall ? RoundedTile<Bits, Segments, kTall>::multiply
                          : rows == 2   ? RoundedTile<Bits, Segments, 2>::multiply
                                        : RoundedTile<Bits, Segments, 1>::multiply;
    multiply(in, /*prefetches=*/left == count);
    in.rows = in.rows.from(rows);
    in.out += rows * in.out_stride;
    left -= rows;
  }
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
      int code = field(0, kLow, lane, column);
      if constexpr (Bits > kLow) code += field(kLow, Bits - kLow, lane, column) << kLow;
      codes[lane][column] = static_cast<std::int16_t>(code);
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
