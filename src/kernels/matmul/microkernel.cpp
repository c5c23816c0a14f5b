#include "kernels/matmul/microkernel.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/system/machine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/microkernel.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/register_tile-inl.h"
#include "kernels/matmul/scalar_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

template <class T, class B, int Vectors, int... Rows>
constexpr auto tiles_by_height(std::integer_sequence<int, Rows...> /*heights*/) {
  return std::array{&RegisterTile<T, B, Rows + 1, Vectors>::multiply...};
}

/// Multiplies all rows by `vectors` whole vectors of one panel. The register tiles differ in height
/// by one row at most, since a very low one has too few accumulators to hide their latency.
template <class T, class B, int Vectors = kWidestPanel>
HWY_INLINE void multiply_vectors(const BlockProduct& product, std::int64_t vectors,
                                 Cursor<T, B>& at) {
  if constexpr (Vectors > 1 && std::is_same_v<B, T>) {
    if (vectors < Vectors) {
      multiply_vectors<T, B, Vectors - 1>(product, vectors, at);
      return;
    }
  }
  constexpr int kMostRows = most_rows(Vectors);
  static constexpr auto kTiles =
      tiles_by_height<T, B, Vectors>(std::make_integer_sequence<int, kMostRows>());
  const auto rows = static_cast<int>(product.rows);
  if (rows <= kMostRows) {
    kTiles[rows - 1](product, at, 1);
    return;
  }
  const int tiles = (rows + kMostRows - 1) / kMostRows;
  const int height = rows / tiles;
  const int taller = rows % tiles;
  // Spread the prefetches of the next panel evenly over the work on this one.
  at.prefetch.byte_step = (static_cast<int>(at.prefetch.byte_step) + tiles - 1) / tiles;
  // Gaps between the prefetched lines would disturb such a processor's hardware prefetcher.
  if (machine().prefers_hardware_prefetch)
    at.prefetch.byte_step = std::min(at.prefetch.byte_step, 2 * kLineBytes);
  if (taller > 0) kTiles[height](product, at, taller);
  kTiles[height - 1](product, at, tiles - taller);
}

/// Multiplies an edge panel, whose width no register tile has. Its results go through a buffer, so
/// that tiles need no masks.
template <class T, class B>
HWY_NOINLINE void multiply_edge(const BlockProduct& product, std::int64_t columns,
                                const Cursor<T, B>& at) {
  constexpr std::int64_t kRows = 24;
  constexpr std::int64_t kColumns = kWidestPanel * kLanes<T>;
  HWY_ALIGN std::array<T, kRows * kColumns> buffer;
  BlockProduct part = product;
  part.c_row_stride = kColumns;
  part.accumulate = part.prefetch_c = false;
  for (std::int64_t row = 0; row < product.rows; row += kRows) {
    part.rows = std::min(kRows, product.rows - row);
    Cursor<T, B> part_at{at.a + row * product.a_row_stride,
                         at.b,
                         buffer.data(),
                         at.a_step,
                         at.b_step,
                         at.b_ahead,
                         {at.b, 0},
                         {}};
    multiply_vectors(part, divide_up(columns, kLanes<T>), part_at);
    for (std::int64_t column = 0; column < columns; column += kLanes<T>) {
      const std::int64_t count = std::min(kLanes<T>, columns - column);
      T* to = at.c + row * product.c_row_stride + column;
      for (std::int64_t r = 0; r < part.rows; ++r, to += product.c_row_stride) {
        auto sum = hn::Load(Tag<T>(), &buffer[r * kColumns + column]);
        if (product.accumulate) sum = hn::Add(load_first<T>(to, count), sum);
        store_first(sum, to, count);
      }
    }
  }
}

template <class T, class B, int PanelVectors>
void multiply_panels(const BlockProduct& product) {
  constexpr std::int64_t kPanel = PanelVectors * kLanes<T>;
  const auto* b = static_cast<const B*>(product.b);
  const std::int64_t b_step = product.b_depth_stride * std::int64_t{sizeof(B)};
  const int rows_ahead =
      product.b_depth_stride <= kPanel && machine().prefers_hardware_prefetch ? 0 : 8;
  const auto cursor_at = [&](std::int64_t column) {
    return Cursor<T, B>{static_cast<const T*>(product.a),
                        b + column / kPanel * product.b_panel_stride,
                        static_cast<T*>(product.c) + column,
                        product.a_depth_stride * std::int64_t{sizeof(T)},
                        b_step,
                        rows_ahead * b_step,
                        {product.a, 0},
                        product.prefetch_streams};
  };
  std::int64_t column = 0;
  // A single row spans several panels, to have enough independent accumulators.
  constexpr int kRowPanels = 8 / PanelVectors;
  for (; product.rows == 1 && column + kRowPanels * kPanel <= product.columns;
       column += kRowPanels * kPanel) {
    Cursor<T, B> at = cursor_at(column);
    RegisterTile<T, B, 1, kRowPanels * PanelVectors, PanelVectors>::multiply(product, at, 1);
  }
  for (; column < product.columns; column += kPanel) {
    Cursor<T, B> at = cursor_at(column);
    const std::int64_t left = product.columns - column;
    const void* next = left > kPanel ? at.b + product.b_panel_stride : product.b_next;
    if (product.prefetch_b && next != nullptr) {
      at.prefetch = {next, at.b_step};
    }
    const std::int64_t columns = std::min(left, kPanel);
    if (columns % (std::is_same_v<B, T> ? kLanes<T> : kPanel) == 0) {
      multiply_vectors(product, columns / kLanes<T>, at);
    } else {
      multiply_edge(product, columns, at);
    }
  }
}

void multiply_floats(const BlockProduct& product) {
  if constexpr (kWidensQuickly) {
    if (product.b_dtype != f32) {
      (product.b_dtype == f16 ? multiply_panels<float, F16, kWidestPanel>
                              : multiply_panels<float, BF16, kWidestPanel>)(product);
      return;
    }
  }
  multiply_panels<float, float, kWidestPanel>(product);
}

const Microkernel* target_microkernel(DType dtype, std::int64_t packed_float_columns) {
  // The taller tile passes over each panel fewer times, which leaves more of the processor's line
  // fill buffers for prefetching the next. It pays only if no narrower panel is left over.
  constexpr int kTallPanel = kHas32Registers ? 3 : kWidestPanel;
  static constexpr Microkernel kTall{kLanes<float>, kTallPanel * kLanes<float>, false,
                                     multiply_panels<float, float, kTallPanel>,
                                     multiply_scalars<float>};
  static constexpr Microkernel kFloat{kLanes<float>, kWidestPanel * kLanes<float>, kWidensQuickly,
                                      multiply_floats, multiply_scalars<float>};
  static constexpr Microkernel kDouble{kLanes<double>, kWidestPanel * kLanes<double>, false,
                                       multiply_panels<double, double, kWidestPanel>,
                                       multiply_scalars<double>};
  if (dtype == f64) return &kDouble;
  const bool tall = packed_float_columns > 0 && packed_float_columns % kTall.panel_columns == 0;
  return tall ? &kTall : &kFloat;
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_microkernel);

const Microkernel& microkernel(DType dtype) {
  return *HWY_DYNAMIC_DISPATCH(target_microkernel)(dtype, 0);
}

const Microkernel& microkernel_for_packed(DType dtype, DType b_dtype, std::int64_t columns) {
  return *HWY_DYNAMIC_DISPATCH(target_microkernel)(dtype, b_dtype == f32 ? columns : 0);
}

}  // namespace lt::kernels
#endif
