// Both operands are widened to 16 bits, a block at a time. Every processor multiplies pairs of
// those into 32 bits, with nothing to saturate.

#include "kernels/products/byte_matmul.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/matmul/microkernel.h"
#include "kernels/products/in_blocks.h"
#include "kernels/system/machine.h"
#include "kernels/system/run_context.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/products/byte_matmul.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
constexpr std::int64_t kPanelColumns = 32;
#else
constexpr std::int64_t kPanelColumns = 16;
#endif
constexpr std::int64_t kTileRows = 6;
/// A panel of this depth, which is even, stays in the first-level cache.
constexpr std::int64_t kDepth = 8192 / kPanelColumns;

/// Where the sums of a register tile go.
struct Results {
  std::uint32_t* first;
  std::int64_t row_stride;
  bool accumulate;
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
using Words = hn::Vec<hn::ScalableTag<std::int32_t>>;

template <bool Vnni>
HWY_INLINE void add_pairs(Words& sums, Words a, Words b) {
#if HWY_TARGET <= HWY_AVX3
  if constexpr (Vnni) asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
  if constexpr (!Vnni) sums.raw = _mm512_add_epi32(sums.raw, _mm512_madd_epi16(a.raw, b.raw));
#else
  if constexpr (Vnni) asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums.raw) : "x"(a.raw), "x"(b.raw));
  if constexpr (!Vnni) sums.raw = _mm256_add_epi32(sums.raw, _mm256_madd_epi16(a.raw, b.raw));
#endif
  // Keeps the compiler from starting all products at once, for which it lacks the registers.
  asm volatile("" : "+v"(sums.raw));
}

template <bool Vnni>
HWY_NOINLINE void multiply_vectors(const std::int16_t* a, const std::int16_t* panel,
                                   std::int64_t pairs, const Results& results) {
  const hn::ScalableTag<std::int32_t> d;
  constexpr std::int64_t kLanes = kPanelColumns / 2;
  std::array<Words, 2 * kTileRows> sums{};
  const auto* words = reinterpret_cast<const std::int32_t*>(panel);
  for (; pairs > 0; --pairs, a += 2, words += kPanelColumns) {
    const std::array b = {hn::Load(d, words), hn::Load(d, words + kLanes)};
    HWY_UNROLL(12)
    for (std::int64_t i = 0; i < 2 * kTileRows; ++i) {
      std::int32_t two = 0;
      std::memcpy(&two, a + (i / 2 * kDepth), sizeof two);
      add_pairs<Vnni>(sums[i], hn::Set(d, two), b[i % 2]);
    }
  }
  const auto [first, row_stride, accumulate] = results;
  HWY_UNROLL(12)
  for (std::int64_t i = 0; i < 2 * kTileRows; ++i) {
    auto* to = reinterpret_cast<std::int32_t*>(first) + (i / 2 * row_stride) + (i % 2 * kLanes);
    hn::StoreU(accumulate ? hn::Add(hn::LoadU(d, to), sums[i]) : sums[i], d, to);
  }
}
#endif

/// `a` has rows of `kDepth`, and `panel` two terms side by side for each column.
HWY_INLINE void multiply_pairs(const std::int16_t* a, const std::int16_t* panel, std::int64_t pairs,
                               const Results& results) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const bool has_vnni = HWY_TARGET <= HWY_AVX3 ? machine().has_avx512_vnni : machine().has_avx_vnni;
  (has_vnni ? multiply_vectors<true> : multiply_vectors<false>)(a, panel, pairs, results);
#else
  for (std::int64_t r = 0; r < kTileRows; ++r) {
    std::uint32_t* to = results.first + (r * results.row_stride);
    std::array<std::uint32_t, kPanelColumns> sums{};
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      const std::int16_t* two = a + (r * kDepth) + (2 * pair);
      const std::int16_t* line = panel + (2 * pair * kPanelColumns);
      for (std::int64_t j = 0; j < kPanelColumns; ++j)
        sums[j] += (two[0] * line[2 * j]) + (two[1] * line[(2 * j) + 1]);
    }
    for (std::int64_t j = 0; j < kPanelColumns; ++j)
      to[j] = sums[j] + (results.accumulate ? to[j] : 0);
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

HWY_NOINLINE void widen_rows(const Bytes a, Interval rows, Interval terms,
                             std::int16_t* HWY_RESTRICT to) {
  for (std::int64_t row = 0; row < round_up(rows.size(), kTileRows); ++row, to += kDepth) {
    // A tile at the edge repeats the last row.
    const std::int64_t first =
        (std::min(rows.begin + row, rows.end - 1) * a.row_stride) + (terms.begin * a.column_stride);
    for (std::int64_t i = 0; i < terms.size(); ++i) to[i] = a.at(first + (i * a.column_stride));
    if (terms.size() % 2 != 0) to[terms.size()] = 0;
  }
}

HWY_NOINLINE void widen_panel(const Bytes b, Interval terms, Interval columns,
                              std::int16_t* HWY_RESTRICT to) {
  for (std::int64_t term = terms.begin; term < terms.end; term += 2, to += 2 * kPanelColumns) {
    const std::int64_t first = (term * b.row_stride) + (columns.begin * b.column_stride);
    const std::int64_t second = term + 1 < terms.end ? first + b.row_stride : first;
    if (b.column_stride == 1 && columns.size() == kPanelColumns) {
      // The rows of a panel are too short for the hardware to see that the next panel follows.
      __builtin_prefetch(b.data + first + kLineBytes);
      __builtin_prefetch(b.data + second + kLineBytes);
      const hn::CappedTag<std::int32_t, kPanelColumns> d;
      const hn::Rebind<std::uint8_t, decltype(d)> bytes;
      const auto at = [&](std::int64_t i) HWY_ATTR {
        const auto flip = hn::Set(d, b.flip);
        return hn::Sub(hn::Xor(hn::PromoteTo(d, hn::LoadU(bytes, b.data + i)), flip), flip);
      };
      std::array<std::int32_t, kPanelColumns> words;
      for (std::int64_t j = 0; j < kPanelColumns; j += std::int64_t{hn::MaxLanes(d)}) {
        hn::StoreU(
            hn::Or(hn::And(at(first + j), hn::Set(d, 0xFFFF)), hn::ShiftLeft<16>(at(second + j))),
            d, words.data() + j);
      }
      std::memcpy(to, words.data(), sizeof words);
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
        const std::int64_t height = std::min(kTileRows, rows.size() - row);
        const bool is_whole = height == kTileRows && width == kPanelColumns;
        std::uint32_t* to = c + ((rows.begin + row) * product.n) + column;
        std::array<std::uint32_t, kTileRows * kPanelColumns> edge;
        multiply_pairs(a + (row * kDepth), panel, divide_up(terms.size(), 2),
                       is_whole ? Results{to, product.n, first > 0}
                                : Results{edge.data(), kPanelColumns, false});
        for (std::int64_t r = 0; !is_whole && r < height; ++r, to += product.n) {
          for (std::int64_t j = 0; j < width; ++j)
            to[j] = edge[(r * kPanelColumns) + j] + (first == 0 ? 0 : to[j]);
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
  multiply_in_blocks(product, {.rows = 132, .columns = 192, .nanoseconds_per_term = 0.012}, threads,
                     HWY_DYNAMIC_DISPATCH(multiply_bytes));
}

}  // namespace lt::kernels
#endif
