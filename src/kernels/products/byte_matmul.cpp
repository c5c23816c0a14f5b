// Both operands are widened to 16 bits, a block at a time. Every processor multiplies pairs of
// those into 32 bits, with nothing to saturate.

#include "kernels/products/byte_matmul.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/products/in_blocks.h"
#include "kernels/system/run_context.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/products/byte_matmul.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kPanelColumns = 16;
constexpr int kTileRows = 4;
/// A panel of this depth, which is even, stays in the first-level cache.
constexpr std::int64_t kDepth = 512;

using Tile16 = std::array<std::array<std::uint32_t, kPanelColumns>, kTileRows>;

/// `a` has rows of `kDepth`, and `panel` two terms side by side for each column.
HWY_INLINE void multiply_pairs(const std::int16_t* a, const std::int16_t* panel, std::int64_t pairs,
                               Tile16& results) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  std::array<std::array<hwy::HWY_NAMESPACE::Vec256<std::int32_t>, 2>, kTileRows> sums{};
  for (std::int64_t pair = 0; pair < pairs; ++pair, panel += 2 * kPanelColumns) {
    HWY_UNROLL(4)
    for (int r = 0; r < kTileRows; ++r) {
      std::int32_t two = 0;
      std::memcpy(&two, a + (r * kDepth) + (2 * pair), sizeof two);
      HWY_UNROLL(2)
      for (int v = 0; v < 2; ++v) {
        const __m256i b = _mm256_load_si256(reinterpret_cast<const __m256i*>(panel) + v);
        sums[r][v].raw =
            _mm256_add_epi32(sums[r][v].raw, _mm256_madd_epi16(_mm256_set1_epi32(two), b));
      }
    }
  }
  HWY_UNROLL(8)
  for (int i = 0; i < 2 * kTileRows; ++i)
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(&results[i / 2][i % 2 * 8]),
                        sums[i / 2][i % 2].raw);
#else
  results = {};
  for (std::int64_t pair = 0; pair < pairs; ++pair, panel += 2 * kPanelColumns) {
    for (int r = 0; r < kTileRows; ++r) {
      const std::int16_t* two = a + (r * kDepth) + (2 * pair);
      for (std::int64_t j = 0; j < kPanelColumns; ++j)
        results[r][j] += (two[0] * panel[2 * j]) + (two[1] * panel[(2 * j) + 1]);
    }
  }
#endif
}

/// One matrix of an operand. A byte with its top bit flipped and 128 taken off is its signed value.
struct Bytes {
  Bytes(const Strided& operand, std::int64_t first)
      : data(static_cast<const std::uint8_t*>(operand.data) + first),
        row_stride(operand.strides[operand.strides.size() - 2]),
        column_stride(operand.strides.back()),
        flip(operand.dtype == i8 ? 128 : 0) {}

  HWY_INLINE std::int16_t at(std::int64_t i) const {
    return static_cast<std::int16_t>((data[i] ^ flip) - flip);
  }

  const std::uint8_t* data;
  std::int64_t row_stride, column_stride;
  std::int16_t flip;
};

void widen_rows(const Bytes a, Interval rows, Interval terms, std::int16_t* HWY_RESTRICT to) {
  for (std::int64_t row = 0; row < round_up(rows.size(), kTileRows); ++row, to += kDepth) {
    // A tile at the edge repeats the last row.
    const std::int64_t first =
        (std::min(rows.begin + row, rows.end - 1) * a.row_stride) + (terms.begin * a.column_stride);
    for (std::int64_t i = 0; i < terms.size(); ++i) to[i] = a.at(first + (i * a.column_stride));
    if (terms.size() % 2 != 0) to[terms.size()] = 0;
  }
}

void widen_panel(const Bytes b, Interval terms, Interval columns, std::int16_t* HWY_RESTRICT to) {
  for (std::int64_t term = terms.begin; term < terms.end; term += 2, to += 2 * kPanelColumns) {
    const std::int64_t first = (term * b.row_stride) + (columns.begin * b.column_stride);
    const std::int64_t second = term + 1 < terms.end ? first + b.row_stride : first;
    if (b.column_stride == 1 && columns.size() == kPanelColumns) {
      HWY_UNROLL(1)
      for (std::int64_t j = 0; j < kPanelColumns; ++j) {
        to[2 * j] = b.at(first + j);
        to[(2 * j) + 1] = b.at(second + j);
      }
      continue;
    }
    for (std::int64_t j = 0; j < kPanelColumns; ++j) {
      const std::int64_t step = std::min(j, columns.size() - 1) * b.column_stride;
      to[2 * j] = b.at(first + step);
      to[(2 * j) + 1] = b.at(second + step);
    }
  }
}

void multiply_bytes(const Matmul& product, const BatchCursor& at, Interval rows, Interval columns) {
  auto* panel = reinterpret_cast<std::int16_t*>(
      thread_scratch(ScratchUse::product,
                     (kPanelColumns + rows.size() + kTileRows) * kDepth * sizeof(std::int16_t)));
  std::int16_t* a = panel + (kPanelColumns * kDepth);
  auto* c = static_cast<std::uint32_t*>(product.c) + (at.index * product.m * product.n);
  // Once even without terms, which stores the zeros.
  for (std::int64_t first = 0; first == 0 || first < product.k; first += kDepth) {
    if (first > 0) throw_if_stopped();
    const Interval terms{first, std::min(first + kDepth, product.k)};
    widen_rows({product.a, at.a}, rows, terms, a);
    for (std::int64_t column = columns.begin; column < columns.end; column += kPanelColumns) {
      const std::int64_t width = std::min(kPanelColumns, columns.end - column);
      widen_panel({product.b, at.b}, terms, {column, column + width}, panel);
      for (std::int64_t row = 0; row < rows.size(); row += kTileRows) {
        Tile16 sums;
        multiply_pairs(a + (row * kDepth), panel, divide_up(terms.size(), 2), sums);
        for (std::int64_t r = 0; r < std::min<std::int64_t>(kTileRows, rows.size() - row); ++r) {
          std::uint32_t* to = c + ((rows.begin + row + r) * product.n) + column;
          for (std::int64_t j = 0; j < width; ++j) to[j] = sums[r][j] + (first == 0 ? 0 : to[j]);
        }
      }
    }
  }
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(multiply_bytes);

void byte_matmul(const Matmul& product, int threads) {
  // A block repays widening its rows and its panels, and its results stay in the second cache.
  multiply_in_blocks(product, {.rows = 128, .columns = 192, .nanoseconds_per_term = 0.012}, threads,
                     HWY_DYNAMIC_DISPATCH(multiply_bytes));
}

}  // namespace lt::kernels
#endif
