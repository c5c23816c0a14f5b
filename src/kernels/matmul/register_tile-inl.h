// The innermost loop of every product. Included once for each target.

#if defined(LT_KERNELS_MATMUL_REGISTER_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_MATMUL_REGISTER_TILE_INL_H
#undef LT_KERNELS_MATMUL_REGISTER_TILE_INL_H
#else
#define LT_KERNELS_MATMUL_REGISTER_TILE_INL_H
#endif

#include <array>
#include <cstdint>
#include <span>

#include "kernels/matmul/microkernel.h"
#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

// A tile's sums, a row of `b` and an element of `a` must fit in the registers: 6 x 64 or 8 x 48
// floats with AVX-512, and 6 x 16 with AVX2.
constexpr bool kHas32Registers = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kWidestPanel = kHas32Registers ? 4 : 2;
constexpr int most_rows(int vectors) {
  if (HWY_NATIVE_FMA == 0) return 4;  // The products need registers too.
  return vectors < kWidestPanel ? 8 : 6;
}

/// The position of the next register tile, as the tiles move down the rows for one panel.
template <class T, class B>
struct Cursor {
  const T* a;
  const B* b;
  T* c;
  /// The depth strides, in bytes. If they counted elements, GCC would compile a second version of
  /// each loop for a stride of 1.
  std::int64_t a_step, b_step;
  std::int64_t b_ahead;                     ///< How many bytes ahead a low tile prefetches `b`.
  PrefetchStream prefetch;                  ///< Carries on from one tile to the next.
  std::span<const PrefetchStream> streams;  ///< Takes the place of `prefetch` while it lasts.
};

template <class T>
HWY_INLINE const T* add_bytes(const T* pointer, std::int64_t bytes) {
  return reinterpret_cast<const T*>(reinterpret_cast<const char*>(pointer) + bytes);
}

HWY_INLINE void prefetch_to_l2(const void* address) { __builtin_prefetch(address, 0, 2); }

/// A tile of accumulators in registers, `Rows` rows by `Vectors` vectors. The columns come from
/// panels that are `PanelVectors` wide.
template <class T, class B, int Rows, int Vectors, int PanelVectors = Vectors>
class RegisterTile {
 public:
  /// Computes `count` tiles from the cursor down, and moves the cursor past them.
  static HWY_NOINLINE void multiply(const BlockProduct& product, Cursor<T, B>& at, int count) {
    for (; count > 0; --count) {
      if (product.prefetch_c) prefetch_results(at.c, product.c_row_stride);
      PrefetchStream lines = at.streams.empty() ? at.prefetch : at.streams.front();
      Sums sums;  // Not returned: GCC would then keep them in memory.
      sum_over_depth(product, at, lines, sums);
      if (product.accumulate) {
        store<true>(sums, at.c, product.c_row_stride);
      } else {
        store<false>(sums, at.c, product.c_row_stride);
      }
      if (at.streams.empty()) {
        at.prefetch.first = lines.first;
      } else {
        at.streams = at.streams.subspan(1);
      }
      at.a += Rows * product.a_row_stride;
      at.c += Rows * product.c_row_stride;
    }
  }

 private:
  using Row = std::array<Vector<T>, Vectors>;
  using Sums = std::array<Row, Rows>;

  /// Low tiles prefetch `b`. They consume it faster than some hardware prefetchers deliver it, and
  /// they are the ones that read an unpacked `b` from outside the cache. Tall tiles measure faster
  /// without it.
  static constexpr bool kPrefetchesB = Rows <= 4;

  /// With vectors as wide as a cache line, one prefetch for each step would not cover the next
  /// panel before this one is finished.
  static constexpr bool kPrefetchesTwice = sizeof(Vector<T>) == kLineBytes && Rows > 4;

  /// With only a dozen multiply-adds in a step, the loop overhead would be the bottleneck.
  static constexpr bool kUnrolls = HWY_TARGET == HWY_AVX2 && Rows >= 5 && Vectors == 2;

  static HWY_INLINE void prefetch_results(const T* c, std::int64_t row_stride) {
    HWY_UNROLL(1)
    for (int r = 0; r < Rows; ++r, c += row_stride) {
      for (std::size_t at = 0; at < sizeof(Row); at += kLineBytes) {
        prefetch_to_l2(add_bytes(c, at));
      }
    }
  }

  static HWY_INLINE void add_outer_product(const T* a, std::int64_t a_row_stride, const B* b,
                                           std::int64_t b_panel_stride, std::int64_t b_ahead,
                                           Sums& sums) {
    Row row;
    HWY_UNROLL(8)
    for (int v = 0; v < Vectors; ++v) {
      const std::int64_t column = v % PanelVectors * kLanes<T>;
      const B* from = b + v / PanelVectors * b_panel_stride + column;
      if (kPrefetchesB && column * sizeof(B) % kLineBytes == 0) {
        __builtin_prefetch(add_bytes(from, b_ahead));
      }
      row[v] = load_as<T>(from);
    }
    HWY_UNROLL(8)
    for (int r = 0; r < Rows; ++r) {
      const auto factor = hn::Set(Tag<T>(), a[r * a_row_stride]);
      HWY_UNROLL(8)
      for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
    }
  }

  static HWY_INLINE void sum_over_depth(const BlockProduct& product, const Cursor<T, B>& at,
                                        PrefetchStream& lines, Sums& sums) {
    const T* a = at.a;
    const B* b = at.b;
    HWY_UNROLL(8)
    for (int r = 0; r < Rows; ++r) {
      HWY_UNROLL(8)
      for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::Zero(Tag<T>());
    }
    std::int64_t left = product.depth;
    if constexpr (kUnrolls) {
      for (; at.a_step == sizeof(T) && left >= 4; left -= 4, a += 4) {
        prefetch_to_l2(lines.first);
        prefetch_to_l2(add_bytes(lines.first, 2 * lines.byte_step));
        lines.first = add_bytes(lines.first, 4 * lines.byte_step);
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i, b = add_bytes(b, at.b_step)) {
          add_outer_product(a + i, product.a_row_stride, b, product.b_panel_stride, at.b_ahead,
                            sums);
        }
      }
      if (left == 0) return;
    }
    do {
      prefetch_to_l2(lines.first);
      if constexpr (kPrefetchesTwice) prefetch_to_l2(add_bytes(lines.first, lines.byte_step / 2));
      add_outer_product(a, product.a_row_stride, b, product.b_panel_stride, at.b_ahead, sums);
      a = add_bytes(a, at.a_step);
      b = add_bytes(b, at.b_step);
      lines.first = add_bytes(lines.first, lines.byte_step);
    } while (--left != 0);
  }

  template <bool Accumulate>
  static HWY_INLINE void store(const Sums& sums, T* c, std::int64_t row_stride) {
    const Tag<T> d;
    HWY_UNROLL(8)
    for (int r = 0; r < Rows; ++r, c += row_stride) {
      HWY_UNROLL(8)
      for (int v = 0; v < Vectors; ++v) {
        T* to = c + v * kLanes<T>;
        hn::StoreU(Accumulate ? hn::Add(hn::LoadU(d, to), sums[r][v]) : sums[r][v], d, to);
      }
    }
  }
};

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
