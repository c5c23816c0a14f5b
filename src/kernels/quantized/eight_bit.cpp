// Each segment's sum is an exact integer, which is then scaled and added in `f32`, in order.

#include "kernels/quantized/eight_bit.h"

#include <algorithm>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized/eight_bit.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kPanel = QuantizedMatrix::kPanel;
constexpr std::int64_t kChunk = QuantizedMatrix::kChunk;

HWY_INLINE void round_chunk(const float* x, std::int64_t segments, std::int8_t* codes,
                            RoundedScale* scales) {
  const Tag<float> d;
  const Tag<std::int32_t> wide;
  // As integers, magnitudes keep their order, and a NaN is the largest.
  auto most = hn::Zero(wide);
  for (std::int64_t i = 0; i < kChunk; i += kLanes<float>)
    most = hn::Max(most, hn::BitCast(wide, hn::Abs(hn::LoadU(d, x + i))));
  const float largest = hn::GetLane(hn::BitCast(d, hn::MaxOfLanes(wide, most)));
  // Below this, the reciprocal would overflow.
  const float range = std::max(largest, 1e-36F);
  const float scale = (range * (1.0F / 127)) + (largest * 0);
  const auto factor = hn::Set(d, 127 / range);
  const std::int64_t length = segments == 2 ? kChunk / 2 : kChunk;
  for (std::int64_t segment = 0; segment < segments; ++segment) {
    auto sum = hn::Zero(wide);
    for (std::int64_t i = segment * length; i < (segment + 1) * length; i += kLanes<float>) {
      const hn::Rebind<std::int8_t, Tag<float>> narrow;
      const auto code = hn::NearestInt(hn::Mul(hn::LoadU(d, x + i), factor));
      hn::StoreU(hn::DemoteTo(narrow, code), narrow, codes + i);
      sum = hn::Add(sum, hn::Max(hn::Min(code, hn::Set(wide, 127)), hn::Set(wide, -127)));
    }
    scales[segment] = {scale, scale * static_cast<float>(hn::GetLane(hn::SumOfLanes(wide, sum)))};
  }
}

void target_round_row(const float* x, std::int64_t columns, const RoundedRows& rows) {
  const std::int64_t segments = rows.segments_per_chunk;
  for (std::int64_t chunk = 0; chunk < rows.chunks; ++chunk) {
    const float* from = x + (chunk * kChunk);
    std::array<float, kChunk> last;
    if (const std::int64_t left = columns - (chunk * kChunk); left < kChunk) {
      last.fill(0);
      std::copy_n(from, left, last.data());
      from = last.data();
    }
    round_chunk(from, segments, rows.codes + (chunk * kChunk), rows.scales + (chunk * segments));
  }
}

/// The operands of a register tile, from its first row and its first lane on.
struct TileOperands {
  RoundedRows rows;
  const std::uint32_t* words;
  const SegmentScales* segments;
  bool has_bias;
  float* out;
  std::int64_t out_stride;
};

/// Codes of eight bits are multiplied as signed numbers, and the others as they are.
constexpr int centre_of(std::int64_t bits) { return bits == 8 ? 128 : 0; }

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

/// `Rows` rows by `Vectors` vectors of eight of a panel's lanes.
///
/// `vpmaddubsw` adds pairs of products in 16 bits, and saturates. So several steps are added up at
/// that width only as far as the largest codes allow. With eight bits, the unsigned operand is the
/// weight's magnitude, and its sign moves to the other one: 2 * 128 * 127 just fits.
template <int Bits, int Segments, int Rows, int Vectors>
class RoundedTile {
 public:
  static HWY_NOINLINE void multiply(const TileOperands& in, std::int64_t lane) {
    Grid<Floats> totals{};
    const std::int64_t row_bytes = in.rows.chunks * kChunk;
    const std::int64_t row_segments = in.rows.chunks * Segments;
    const std::uint32_t* words = in.words + lane;
    for (std::int64_t chunk = 0; chunk < in.rows.chunks; ++chunk, words += Bits * kPanel) {
      if constexpr (Vectors == 2) {
        HWY_UNROLL(8)
        for (int line = 0; line < Bits; ++line)
          __builtin_prefetch(words + ((kLinesAhead + line) * kPanel));
      }
      HWY_UNROLL(2)
      for (int part = 0; part < Segments; ++part) {
        const std::int64_t segment = (chunk * Segments) + part;
        Grid<Integers> sums;
        sum_segment(words, in.rows.codes + (chunk * kChunk), row_bytes, part, sums);
        add_scaled(sums, in.segments[segment], lane, in.has_bias, in.rows.scales + segment,
                   row_segments, totals);
      }
    }
    for_each([&](int r, int v) HWY_ATTR {
      _mm256_storeu_ps(in.out + (r * in.out_stride) + lane + (v * 8), totals[r][v].raw);
    });
  }

 private:
  using Integers = hn::Vec256<std::int32_t>;
  using Floats = hn::Vec256<float>;
  template <class T>
  using Grid = std::array<std::array<T, Vectors>, Rows>;

  /// A wide tile has few rows, so it reads the weights from memory as fast as that delivers.
  static constexpr int kLinesAhead = 32;
  static constexpr int kSteps = 8 / Segments;
  static constexpr int kNarrowSteps = std::min(kSteps, Bits == 8 ? 1 : 1 << (7 - Bits));

  template <class Action>
  static HWY_INLINE void for_each(const Action& action) {
    HWY_UNROLL(8)
    for (int r = 0; r < Rows; ++r) {
      HWY_UNROLL(2)
      for (int v = 0; v < Vectors; ++v) action(r, v);
    }
  }

  static HWY_INLINE __m256i load(const std::uint32_t* words, int word) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(words + (word * kPanel)));
  }

  static HWY_INLINE __m256i codes_at(const std::uint32_t* words, int step) {
    if constexpr (Bits == 8) {
      return _mm256_xor_si256(load(words, step), _mm256_set1_epi8(-128));
    } else {
      const __m256i low = _mm256_and_si256(_mm256_srli_epi32(load(words, step % 4), step / 4 * 4),
                                           _mm256_set1_epi8(15));
      if constexpr (constexpr int kHigh = Bits - 4; kHigh > 0) {
        const __m256i word = load(words, 4 + (step % kHigh));
        const int shift = (step / kHigh * kHigh) - 4;
        const __m256i high =
            shift < 0 ? _mm256_slli_epi32(word, -shift) : _mm256_srli_epi32(word, shift);
        return _mm256_or_si256(low,
                               _mm256_and_si256(high, _mm256_set1_epi8(((1 << kHigh) - 1) << 4)));
      }
      return low;
    }
  }

  /// Keeps the compiler from regrouping the sums, which would leave them too few registers.
  static HWY_INLINE __m256i pinned(__m256i sum) {
    asm("" : "+x"(sum));
    return sum;
  }

  static HWY_INLINE void sum_segment(const std::uint32_t* words, const std::int8_t* codes,
                                     std::int64_t row_bytes, int part, Grid<Integers>& sums) {
    Grid<Integers> pairs;
    HWY_UNROLL(8)
    for (int i = 0; i < kSteps; ++i) {
      const int step = (part * kSteps) + i;
      std::array<Integers, Vectors> weights;
      HWY_UNROLL(2)
      for (int v = 0; v < Vectors; ++v) weights[v].raw = codes_at(words + (v * 8), step);
      for_each([&](int r, int v) HWY_ATTR {
        std::int32_t four = 0;
        std::memcpy(&four, codes + (r * row_bytes) + (4 * step), sizeof four);
        const __m256i x = _mm256_set1_epi32(four);
        const __m256i w = weights[v].raw;
        const __m256i terms = Bits == 8
                                  ? _mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(x, w))
                                  : _mm256_maddubs_epi16(w, x);
        __m256i& pair = pairs[r][v].raw;
        pair = i % kNarrowSteps == 0 ? terms : pinned(_mm256_add_epi16(pair, terms));
        if ((i + 1) % kNarrowSteps != 0) return;
        const __m256i wide = _mm256_madd_epi16(pair, _mm256_set1_epi16(1));
        sums[r][v].raw = i < kNarrowSteps ? wide : pinned(_mm256_add_epi32(sums[r][v].raw, wide));
      });
    }
  }

  static HWY_INLINE void add_scaled(const Grid<Integers>& sums, const SegmentScales& weight,
                                    std::int64_t lane, bool has_bias, const RoundedScale* rows,
                                    std::int64_t row_stride, Grid<Floats>& totals) {
    for_each([&](int r, int v) HWY_ATTR {
      const __m256 scale = _mm256_mul_ps(_mm256_load_ps(&weight.scale[lane + (v * 8)]),
                                         _mm256_set1_ps(rows[r * row_stride].scale));
      totals[r][v].raw =
          _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums[r][v].raw), scale, totals[r][v].raw);
    });
    if (!has_bias) return;
    for_each([&](int r, int v) HWY_ATTR {
      totals[r][v].raw =
          _mm256_fmadd_ps(_mm256_load_ps(&weight.bias[lane + (v * 8)]),
                          _mm256_set1_ps(rows[r * row_stride].sum), totals[r][v].raw);
    });
  }
};

template <int Bits, int Segments>
void multiply_rows(TileOperands in, std::int64_t count) {
  constexpr int kTall = 4;
  const auto advance = [&](int rows) {
    in.rows = in.rows.from(rows);
    in.out += rows * in.out_stride;
    count -= rows;
  };
  // The wide tiles come first, since they prefetch the panel.
  if (count % 2 != 0) {
    RoundedTile<Bits, Segments, 1, 2>::multiply(in, 0);
    advance(1);
  }
  if (count % kTall != 0) {
    RoundedTile<Bits, Segments, 2, 2>::multiply(in, 0);
    advance(2);
  }
  for (; count > 0; advance(kTall)) {
    RoundedTile<Bits, Segments, kTall, 1>::multiply(in, 0);
    RoundedTile<Bits, Segments, kTall, 1>::multiply(in, 8);
  }
}

#else

/// The codes of a chunk as signed numbers, a line for each lane.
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
      int code = field(0, kLow, lane, column) - centre_of(Bits);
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
        totals[lane] += static_cast<float>(dot) * (in.segments[segment].scale[lane] * scale);
        if (in.has_bias) totals[lane] += in.segments[segment].bias[lane] * sum;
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
  const bool has_bias = decode_scales(weight, panel, centre_of(weight.bits), scratch);
  const TileOperands in{rows, weight.words_at(panel, 0), scratch, has_bias, out, out_stride};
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

HWY_EXPORT(target_round_row);
HWY_EXPORT(target_multiply_rounded);

void round_row(const float* x, std::int64_t columns, const RoundedRows& rows) {
  HWY_DYNAMIC_DISPATCH(target_round_row)(x, columns, rows);
}

void multiply_rounded(const RoundedRows& rows, std::int64_t count, const QuantizedMatrix& weight,
                      std::int64_t panel, SegmentScales* scratch, float* out,
                      std::int64_t out_stride) {
  HWY_DYNAMIC_DISPATCH(target_multiply_rounded)(rows, count, weight, panel, scratch, out,
                                                out_stride);
}

}  // namespace lt::kernels
#endif
