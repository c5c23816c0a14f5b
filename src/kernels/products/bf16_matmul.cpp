// `vdpbf16ps` multiplies two terms of the sum at once. The weights stay in the panels that the
// `f32` microkernel reads, and two of their rows are interleaved in registers.

#include "kernels/products/bf16_matmul.h"

#include <array>
#include <cstring>

#include "base/half.h"
#include "kernels/products/in_blocks.h"
#include "kernels/system/machine.h"
#include "kernels/system/run_context.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace lt::kernels {
namespace {

constexpr std::int64_t kPanelColumns = 64;

#ifdef __x86_64__
#define LT_BF16_TARGET __attribute__((target("avx512f,avx512bw,avx512bf16")))

constexpr std::int64_t kTileRows = 6;
/// A panel of this depth, which is even, stays in the first-level cache.
constexpr std::int64_t kDepth = 192;

struct TileOperands {
  const std::uint16_t* a;  ///< Rows of `kDepth`, with a 0 after an odd number of terms.
  const std::uint16_t* panel;
  std::int64_t depth, columns;
  float* c;
  std::int64_t c_stride;
  bool accumulate;
};

struct Sums {
  __m512 low, high;  ///< Of each eight of 32 columns, the first four and the last four.
};

LT_BF16_TARGET void store(const Sums& sums, std::int64_t first, const TileOperands& in,
                          float* row) {
  const __m512i order = _mm512_setr_epi32(0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23);
  for (int half = 0; half < 2; ++half, first += 16) {
    if (first >= in.columns) return;
    const __mmask16 lanes = (1U << std::min<std::int64_t>(in.columns - first, 16)) - 1;
    __m512 result = _mm512_permutex2var_ps(
        sums.low, _mm512_add_epi32(order, _mm512_set1_epi32(8 * half)), sums.high);
    if (in.accumulate) result = _mm512_add_ps(_mm512_maskz_loadu_ps(lanes, row + first), result);
    _mm512_mask_storeu_ps(row + first, lanes, result);
  }
}

template <int Rows>
LT_BF16_TARGET void multiply_rows(const TileOperands& in) {
  std::array<Sums, std::size_t{2} * Rows> sums{};
  const std::uint16_t* b = in.panel;
  for (std::int64_t term = 0; term < in.depth; term += 2, b += 2 * kPanelColumns) {
    const __mmask32 has_second = term + 1 < in.depth ? ~0U : 0;
#pragma GCC unroll 2
    for (std::int64_t half = 0; half < 2; ++half) {
      __builtin_prefetch(b + (16 * kPanelColumns) + (32 * half));
      __builtin_prefetch(b + (17 * kPanelColumns) + (32 * half));
      const __m512i first = _mm512_loadu_si512(b + (32 * half));
      const __m512i second = _mm512_maskz_loadu_epi16(has_second, b + kPanelColumns + (32 * half));
      const auto low = reinterpret_cast<__m512bh>(_mm512_unpacklo_epi16(first, second));
      const auto high = reinterpret_cast<__m512bh>(_mm512_unpackhi_epi16(first, second));
#pragma GCC unroll 6
      for (std::int64_t r = 0; r < Rows; ++r) {
        std::int32_t two = 0;
        std::memcpy(&two, in.a + (r * kDepth) + term, sizeof two);
        const auto a = reinterpret_cast<__m512bh>(_mm512_set1_epi32(two));
        Sums& sum = sums[(2 * r) + half];
        sum = {_mm512_dpbf16_ps(sum.low, low, a), _mm512_dpbf16_ps(sum.high, high, a)};
      }
    }
  }
#pragma GCC unroll 12
  for (std::int64_t i = 0; i < std::int64_t{2} * Rows; ++i)
    store(Sums(sums[i]), i % 2 * 32, in, in.c + (i / 2 * in.c_stride));
}

LT_BF16_TARGET void round_rows(const Strided& a, Interval rows, Interval terms, std::uint16_t* to) {
  const std::int64_t step = a.strides[1];
  for (std::int64_t row = rows.begin; row < rows.end; ++row, to += kDepth) {
    const float* from =
        static_cast<const float*>(a.data) + (row * a.strides[0]) + (terms.begin * step);
    for (std::int64_t i = 0; i < terms.size(); ++i) to[i] = float_to_bf16(from[i * step]);
    if (terms.size() % 2 != 0) to[terms.size()] = 0;
  }
}

void multiply_block(const Matmul& product, const BatchCursor& /*at*/, Interval rows,
                    Interval columns) {
  constexpr std::array kTiles = {multiply_rows<1>, multiply_rows<2>, multiply_rows<3>,
                                 multiply_rows<4>, multiply_rows<5>, multiply_rows<kTileRows>};
  auto* a = reinterpret_cast<std::uint16_t*>(
      thread_scratch(ScratchUse::product, rows.size() * kDepth * sizeof(std::uint16_t)));
  const auto* panels = product.packed_b->panels.data<std::uint16_t>();
  for (std::int64_t first = 0; first < product.k; first += kDepth) {
    if (first > 0) throw_if_stopped();
    const Interval terms{first, std::min(first + kDepth, product.k)};
    round_rows(product.a, rows, terms, a);
    for (std::int64_t column = columns.begin; column < columns.end; column += kPanelColumns) {
      for (std::int64_t row = 0; row < rows.size(); row += kTileRows) {
        kTiles[std::min(kTileRows, rows.size() - row) - 1](
            {a + (row * kDepth), panels + (column * product.k) + (first * kPanelColumns),
             terms.size(), columns.end - column,
             static_cast<float*>(product.c) + ((rows.begin + row) * product.n) + column, product.n,
             first > 0});
      }
    }
  }
}
#endif

}  // namespace

bool suits_bf16_matmul(const Matmul& product) {
  const PackedMatrix* b = product.packed_b;
  return machine().has_avx512_bf16 && product.batch.empty() && product.k > 0 &&
         product.a.dtype == f32 && b != nullptr && b->dtype == bf16 &&
         b->panel_columns == kPanelColumns;
}

void bf16_matmul([[maybe_unused]] const Matmul& product, [[maybe_unused]] int threads) {
#ifdef __x86_64__
  // A block of many rows is wide enough to repay rounding them.
  const std::int64_t panels = product.m > kTileRows ? 3 : 1;
  multiply_in_blocks(product,
                     {.rows = 16 * kTileRows,
                      .columns = panels * kPanelColumns,
                      .nanoseconds_per_term = product.m > kTileRows ? 0.01 : 0.1},
                     threads, multiply_block);
#endif
}

}  // namespace lt::kernels
