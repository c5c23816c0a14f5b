#include "kernels/quantized/rounding.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized/rounding.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kChunk = QuantizedMatrix::kChunk;

/// Of the chunk's elements, and of the sums of its pairs.
HWY_INLINE float largest_magnitude(const float* x) {
  const Tag<float> d;
  const Tag<std::int32_t> bits;
  // As integers, magnitudes keep their order, and a NaN is the largest.
  auto most = hn::Zero(bits);
  for (std::int64_t i = 0; i < kChunk; i += kLanes<float>) {
    const auto own = hn::LoadU(d, x + i);
#if HWY_TARGET == HWY_SCALAR
    const auto partner = hn::LoadU(d, x + (i ^ 1));
#else
    const auto partner = hn::Reverse2(d, own);
#endif
    most = hn::Max(most, hn::Max(hn::BitCast(bits, hn::Abs(own)),
                                 hn::BitCast(bits, hn::Abs(hn::Add(own, partner)))));
  }
  return hn::GetLane(hn::BitCast(d, hn::MaxOfLanes(bits, most)));
}

/// Rounds `x * factor`, and returns the sum of the codes in each half of the chunk.
HWY_INLINE std::array<int, 2> write_codes(const float* x, float factor, std::int8_t* codes) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const auto rounded = [&](int i) HWY_ATTR {
    return _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(x + i), _mm256_set1_ps(factor)));
  };
  // Packing works within each half of a register, and so deals out the groups of four.
  const __m256i bytes =
      _mm256_permutevar8x32_epi32(_mm256_packs_epi16(_mm256_packs_epi32(rounded(0), rounded(8)),
                                                     _mm256_packs_epi32(rounded(16), rounded(24))),
                                  _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(codes), bytes);
  const __m256i eights =
      _mm256_sad_epu8(_mm256_xor_si256(bytes, _mm256_set1_epi8(-128)), _mm256_setzero_si256());
  const __m256i halves = _mm256_add_epi32(eights, _mm256_bsrli_epi128(eights, 8));
  return {_mm256_extract_epi32(halves, 0) - (16 * 128),
          _mm256_extract_epi32(halves, 4) - (16 * 128)};
#else
  const Tag<float> d;
  const hn::Rebind<std::int8_t, Tag<float>> narrow;
  for (std::int64_t i = 0; i < kChunk; i += kLanes<float>) {
    const auto code = hn::NearestInt(hn::Mul(hn::LoadU(d, x + i), hn::Set(d, factor)));
    hn::StoreU(hn::DemoteTo(narrow, code), narrow, codes + i);
  }
  std::array<int, 2> sums{};
  for (std::int64_t i = 0; i < kChunk; ++i) sums[i / (kChunk / 2)] += codes[i];
  return sums;
#endif
}

void target_round_row(const float* x, std::int64_t columns, const RoundedRows& rows) {
  const auto [codes, scales, chunks, segments] = rows;
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
    const std::int64_t first = chunk * kChunk;
    const float* from = x + first;
    std::array<float, kChunk> last;
    if (columns - first < kChunk) {
      last.fill(0);
      std::copy_n(from, columns - first, last.data());
      from = last.data();
    }
    const float largest = largest_magnitude(from);
    // Below this, the reciprocal would overflow.
    const float range = std::max(largest, 1e-36F);
    const float scale = (range * (1.0F / 127)) + (largest * 0);
    const auto [low, high] = write_codes(from, 127 / range, codes + first);
    if (segments == 1) {
      scales[chunk] = {scale, static_cast<float>(low + high)};
    } else {
      scales[2 * chunk] = {scale, static_cast<float>(low)};
      scales[(2 * chunk) + 1] = {scale, static_cast<float>(high)};
    }
  }
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_round_row);

void round_row(const float* x, std::int64_t columns, const RoundedRows& rows) {
  HWY_DYNAMIC_DISPATCH(target_round_row)(x, columns, rows);
}

}  // namespace lt::kernels
#endif
