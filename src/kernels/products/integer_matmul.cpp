#include "kernels/products/integer_matmul.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/products/in_blocks.h"
#include "kernels/system/run_context.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/products/integer_matmul.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

constexpr int kVectorBytes = std::max(HWY_MAX_BYTES, 16);
/// A register tile has this many rows of two vectors.
constexpr int kTileRows = 4;
/// A panel of this many rows stays in the L1 cache.
constexpr std::int64_t kPanelDepth = 128;

/// One matrix of the batch, in an unsigned type.
template <class T>
class IntegerProduct {
 public:
  IntegerProduct(const Matmul& product, const BatchCursor& at)
      : a_(static_cast<const T*>(product.a.data) + at.a),
        b_(static_cast<const T*>(product.b.data) + at.b),
        c_(static_cast<T*>(product.c) + (at.index * product.m * product.n)),
        a_strides_(product.a.strides.last(2)),
        b_strides_(product.b.strides.last(2)),
        n_(product.n),
        k_(product.k) {}

  void multiply(Interval rows, Interval columns) {
    // Once even without terms, which stores the zeros.
    for (std::int64_t first = 0; first == 0 || first < k_; first += kPanelDepth) {
      if (first > 0) throw_if_stopped();
      const Interval terms{first, std::min(first + kPanelDepth, k_)};
      for (std::int64_t column = columns.begin; column < columns.end; column += 2 * kLanes) {
        const Interval panel{column, std::min(column + (2 * kLanes), columns.end)};
        pack(terms, panel);
        for (std::int64_t row = rows.begin; row < rows.end; row += kTileRows)
          multiply_tile({row, std::min(row + kTileRows, rows.end)}, terms, panel);
      }
    }
  }

 private:
  static constexpr std::int64_t kLanes = kVectorBytes / sizeof(T);
  // The compiler's own vectors, since Highway 1.0.3 does not multiply 64-bit lanes everywhere.
  using Vector [[gnu::vector_size(kVectorBytes)]] = T;
  struct Row {
    Vector low, high;
  };

  void pack(Interval terms, Interval columns) {
    for (std::int64_t i = 0; i < terms.size(); ++i) {
      const T* from = b_ + ((terms.begin + i) * b_strides_[0]) + (columns.begin * b_strides_[1]);
      if (b_strides_[1] == 1 && columns.size() == 2 * kLanes) {
        std::memcpy(panel_[i].data(), from, sizeof(Row));
        continue;
      }
      panel_[i] = {};
      for (std::int64_t j = 0; j < columns.size(); ++j) panel_[i][j] = from[j * b_strides_[1]];
    }
  }

  void multiply_tile(Interval rows, Interval terms, Interval columns) const {
    // A tile at the edge repeats its last row.
    std::array<const T*, kTileRows> a;
    for (int i = 0; i < kTileRows; ++i)
      a[i] = a_ + (std::min(rows.begin + i, rows.end - 1) * a_strides_[0]);
    std::array<Row, kTileRows> sums{};
    for (std::int64_t term = terms.begin; term < terms.end; ++term) {
      Vector low;
      Vector high;
      std::memcpy(&low, panel_[term - terms.begin].data(), sizeof low);
      std::memcpy(&high, &panel_[term - terms.begin][kLanes], sizeof high);
      HWY_UNROLL(4)
      for (int i = 0; i < kTileRows; ++i) {
        const T factor = a[i][term * a_strides_[1]];
        sums[i].low += low * factor;
        sums[i].high += high * factor;
      }
    }
    std::array<std::array<T, 2 * kLanes>, kTileRows> results;
    std::memcpy(&results, &sums, sizeof sums);
    const T kept = terms.begin == 0 ? 0 : ~T{0};
    for (std::int64_t i = 0; i < rows.size(); ++i) {
      T* to = c_ + ((rows.begin + i) * n_) + columns.begin;
      for (std::int64_t j = 0; j < columns.size(); ++j) to[j] = (to[j] & kept) + results[i][j];
    }
  }

  const T *a_, *b_;
  T* c_;
  std::span<const std::int64_t> a_strides_, b_strides_;
  std::int64_t n_, k_;
  alignas(kVectorBytes) std::array<std::array<T, 2 * kLanes>, kPanelDepth> panel_;
};

void multiply_integers(const Matmul& product, const BatchCursor& at, Interval rows,
                       Interval columns) {
  if (product.dtype == i32)
    return IntegerProduct<std::uint32_t>(product, at).multiply(rows, columns);
  IntegerProduct<std::uint64_t>(product, at).multiply(rows, columns);
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(multiply_integers);

void integer_matmul(const Matmul& product, int threads) {
  // A block's rows repay packing its panels, and its results stay in the L2 cache.
  multiply_in_blocks(product, {.rows = 128, .columns = 64, .nanoseconds_per_term = 0.02}, threads,
                     HWY_DYNAMIC_DISPATCH(multiply_integers));
}

}  // namespace lt::kernels
#endif
