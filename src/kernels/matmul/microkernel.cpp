#include "kernels/matmul/microkernel.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/microkernel.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

// A tile's sums, a row of `b` and an element of `a` must fit in the registers.
constexpr bool kHas32Registers = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kPanelVectors = kHas32Registers ? 4 : 2;
constexpr int most_rows(int vectors) { return vectors * 8 <= (kHas32Registers ? 24 : 12) ? 8 : 6; }

/// A single row needs this many sums under way to hide the latency of a multiply-add.
constexpr int kRowVectors = 8;

constexpr int kLineBytes = 64;
/// How many rows of a panel ahead the first-level cache is filled.
constexpr int kRowsAhead = 8;

template <class T>
constexpr std::int64_t kPanelColumns = kPanelVectors * kLanes<T>;

/// Where a run of tiles down one panel has got to.
template <class T, class B>
struct Cursor {
  const T* a;
  const B* b;
  T* c;
  const char* fetch;        ///< The next bytes to bring into the second-level cache.
  std::int64_t fetch_step;  ///< Spreads the next panel evenly over the work on this one.
};

template <class T, int Rows, int Vectors>
using Sums = std::array<std::array<Vector<T>, Vectors>, Rows>;

template <class T, class B, int Rows, int Vectors>
HWY_INLINE void add_outer_product(Sums<T, Rows, Vectors>& sums, const T* a,
                                  std::int64_t a_row_stride, const B* b,
                                  std::int64_t b_panel_stride, std::int64_t b_ahead) {
  std::array<Vector<T>, Vectors> row;
  HWY_UNROLL(8)
  for (int v = 0; v < Vectors; ++v) {
    const std::int64_t column = v % kPanelVectors * kLanes<T>;
    const B* from = b + v / kPanelVectors * b_panel_stride + column;
    if (column * sizeof(B) % kLineBytes == 0) __builtin_prefetch(from + b_ahead);
    row[v] = load_as<T>(from);
  }
  HWY_UNROLL(8)
  for (int r = 0; r < Rows; ++r) {
    const auto factor = hn::Set(Tag<T>(), a[r * a_row_stride]);
    HWY_UNROLL(8)
    for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
  }
}

template <class T, int Rows, int Vectors, bool Accumulate>
HWY_INLINE void store_sums(const Sums<T, Rows, Vectors>& sums, T* c, std::int64_t c_row_stride) {
  const Tag<T> d;
  HWY_UNROLL(8)
  for (int r = 0; r < Rows; ++r, c += c_row_stride) {
    HWY_UNROLL(8)
    for (int v = 0; v < Vectors; ++v) {
      T* to = c + v * kLanes<T>;
      hn::StoreU(Accumulate ? hn::Add(hn::LoadU(d, to), sums[r][v]) : sums[r][v], d, to);
    }
  }
}

/// Computes the tile at the cursor and moves the cursor down.
template <class T, class B, int Rows, int Vectors>
HWY_NOINLINE void multiply_tile(const BlockProduct& product, Cursor<T, B>& at) {
  const std::int64_t a_row_stride = product.a_row_stride;
  const std::int64_t a_step = product.a_depth_stride;
  const std::int64_t b_step = product.b_depth_stride;
  const std::int64_t fetch_step = at.fetch_step;
  const T* a = at.a;
  const B* b = at.b;
  const char* fetch = at.fetch;
  Sums<T, Rows, Vectors> sums;
  HWY_UNROLL(8)
  for (int r = 0; r < Rows; ++r) {
    HWY_UNROLL(8)
    for (int v = 0; v < Vectors; ++v) {
      sums[r][v] = hn::Zero(Tag<T>());
      __builtin_prefetch(at.c + r * product.c_row_stride + v * kLanes<T>, 0, 2);
    }
  }
  HWY_UNROLL(2)
  for (std::int64_t left = product.depth; left != 0; --left) {
    __builtin_prefetch(fetch, 0, 2);
    add_outer_product<T, B, Rows, Vectors>(sums, a, a_row_stride, b, product.b_panel_stride,
                                           kRowsAhead * b_step);
    a += a_step;
    b += b_step;
    fetch += fetch_step;
  }
  if (product.accumulate) {
    store_sums<T, Rows, Vectors, true>(sums, at.c, product.c_row_stride);
  } else {
    store_sums<T, Rows, Vectors, false>(sums, at.c, product.c_row_stride);
  }
  at.a += Rows * a_row_stride;
  at.c += Rows * product.c_row_stride;
  at.fetch = fetch;
}

template <class T, class B, int Vectors, int... Rows>
constexpr auto tiles_by_height(std::integer_sequence<int, Rows...> /*heights*/) {
  return std::array{&multiply_tile<T, B, Rows + 1, Vectors>...};
}

/// Runs down `vectors` whole vectors of one panel. Tiles differ in height by one row at most,
/// since a low one would wait for its own sums.
template <class T, class B, int Vectors = kPanelVectors>
HWY_INLINE void multiply_vectors(const BlockProduct& product, int vectors, Cursor<T, B> at) {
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
    kTiles[rows - 1](product, at);
    return;
  }
  const int tiles = (rows + kMostRows - 1) / kMostRows;
  const int height = rows / tiles;
  const int taller = rows % tiles;
  at.fetch_step = (static_cast<int>(at.fetch_step) + tiles - 1) / tiles;
  for (int i = 0; i < tiles; ++i) kTiles[i < taller ? height : height - 1](product, at);
}

/// A panel whose width no tile has goes through a buffer, so that tiles need no masks.
template <class T, class B>
HWY_NOINLINE void multiply_ragged(const BlockProduct& product, std::int64_t columns,
                                  Cursor<T, B> at) {
  constexpr std::int64_t kRows = 24;
  HWY_ALIGN std::array<T, kRows * kPanelColumns<T>> buffer;
  BlockProduct part = product;
  part.c_row_stride = kPanelColumns<T>;
  part.accumulate = false;
  for (std::int64_t row = 0; row < product.rows; row += kRows) {
    part.rows = std::min(kRows, product.rows - row);
    multiply_vectors<T, B>(part, divide_up(columns, kLanes<T>),
                           {at.a + row * product.a_row_stride, at.b, buffer.data(), at.fetch, 0});
    for (std::int64_t column = 0; column < columns; column += kLanes<T>) {
      const std::int64_t count = std::min(kLanes<T>, columns - column);
      T* to = at.c + row * product.c_row_stride + column;
      for (std::int64_t r = 0; r < part.rows; ++r, to += product.c_row_stride) {
        auto sum = hn::Load(Tag<T>(), &buffer[r * kPanelColumns<T> + column]);
        if (product.accumulate) sum = hn::Add(load_first<T>(to, count), sum);
        store_first(sum, to, count);
      }
    }
  }
}

template <class T, class B>
void multiply_panels(const BlockProduct& product) {
  const auto* a = static_cast<const T*>(product.a);
  const auto* b = static_cast<const B*>(product.b);
  auto* c = static_cast<T*>(product.c);
  std::int64_t left = product.columns;
  const auto advance = [&](std::int64_t panels) {
    b += panels * product.b_panel_stride;
    c += panels * kPanelColumns<T>;
    left -= panels * kPanelColumns<T>;
  };
  for (; product.rows == 1 && left >= kRowVectors * kLanes<T>;
       advance(kRowVectors / kPanelVectors)) {
    Cursor<T, B> at{a, b, c, reinterpret_cast<const char*>(a), 0};
    multiply_tile<T, B, 1, kRowVectors>(product, at);
  }
  for (; left > 0; advance(1)) {
    Cursor<T, B> at{a, b, c, reinterpret_cast<const char*>(b), 0};
    if (product.b_next != nullptr) {
      const void* next = left > kPanelColumns<T> ? b + product.b_panel_stride : product.b_next;
      at.fetch = static_cast<const char*>(next);
      at.fetch_step = product.b_depth_stride * sizeof(B);
    }
    const std::int64_t columns = std::min(left, kPanelColumns<T>);
    if (columns % (std::is_same_v<B, T> ? kLanes<T> : kPanelColumns<T>) == 0) {
      multiply_vectors<T, B>(product, columns / kLanes<T>, at);
    } else {
      multiply_ragged<T, B>(product, columns, at);
    }
  }
}

void multiply_floats(const BlockProduct& product) {
  switch (product.b_dtype) {
    case f16: multiply_panels<float, F16>(product); break;
    case bf16: multiply_panels<float, BF16>(product); break;
    default: multiply_panels<float, float>(product);
  }
}

const Microkernel* target_microkernel(DType dtype) {
  static constexpr Microkernel kFloat{kLanes<float>, kPanelColumns<float>, multiply_floats};
  static constexpr Microkernel kDouble{kLanes<double>, kPanelColumns<double>,
                                       multiply_panels<double, double>};
  return dtype == f64 ? &kDouble : &kFloat;
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_microkernel);

const Microkernel& microkernel(DType dtype) {
  return *HWY_DYNAMIC_DISPATCH(target_microkernel)(dtype);
}

}  // namespace lt::kernels
#endif
