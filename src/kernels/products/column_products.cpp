#include "kernels/products/column_products.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/products/column_products.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

/// For `Vectors` vectors of columns, each of which has `lanes` of them.
template <int Vectors>
HWY_INLINE void add_vectors(const MatrixView& a, const MatrixView& b, std::int64_t rows,
                            std::int64_t lanes, float* sums) {
  const auto load = [&](const float* from) HWY_ATTR {
    return Vectors > 1 ? load_as<float>(from) : load_first<float>(from, lanes);
  };
  std::array<Vector<float>, Vectors> totals;
  totals.fill(hn::Zero(Tag<float>()));
  for (std::int64_t row = 0; row < rows; ++row) {
    const float* x = static_cast<const float*>(a.data) + (row * a.row_stride);
    const float* y = static_cast<const float*>(b.data) + (row * b.row_stride);
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v)
      totals[v] = hn::MulAdd(load(x + (v * lanes)), load(y + (v * lanes)), totals[v]);
  }
  HWY_UNROLL(4)
  for (int v = 0; v < Vectors; ++v, sums += lanes) {
    if constexpr (Vectors > 1) {
      hn::StoreU(hn::Add(load(sums), totals[v]), Tag<float>(), sums);
    } else {
      store_first(hn::Add(load(sums), totals[v]), sums, lanes);
    }
  }
}

void target_column_products(const MatrixView& a, const MatrixView& b, std::int64_t rows,
                            std::int64_t columns, float* sums) {
  constexpr std::int64_t kStep = kLanes<float>;
  std::int64_t j = 0;
  for (; j + (4 * kStep) <= columns; j += 4 * kStep)
    add_vectors<4>(a.from(0, j), b.from(0, j), rows, kStep, sums + j);
  for (; j < columns; j += kStep)
    add_vectors<1>(a.from(0, j), b.from(0, j), rows, std::min(kStep, columns - j), sums + j);
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_column_products);

void add_column_products(const MatrixView& a, const MatrixView& b, std::int64_t rows,
                         std::int64_t columns, float* sums) {
  HWY_DYNAMIC_DISPATCH(target_column_products)(a, b, rows, columns, sums);
}

}  // namespace lt::kernels
#endif
