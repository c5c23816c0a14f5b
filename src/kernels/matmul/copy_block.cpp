#include "kernels/matmul/copy_block.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/copy_block.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

/// The lane type that is used to copy elements of type `To`. Half types that are not widened are
/// held in the low bits of 32-bit lanes, so that they can use the transposition for floats.
template <class To>
using Lane = std::conditional_t<sizeof(To) == 2, float, To>;

template <class To, class From>
HWY_INLINE Vector<Lane<To>> load_lanes(const From* from, std::int64_t count) {
  if constexpr (sizeof(To) == 2) {
    const Tag<std::uint32_t> d;
    const auto upper = load_first<float>(reinterpret_cast<const BF16*>(from), count);
    return hn::BitCast(Tag<float>(), hn::ShiftRight<16>(hn::BitCast(d, upper)));
  } else {
    return count == kLanes<To> ? load_as<To>(from) : load_first<To>(from, count);
  }
}

template <class To>
HWY_INLINE void store_lanes(Vector<Lane<To>> vector, To* to, std::int64_t count) {
  if constexpr (sizeof(To) == 2) {
    const hn::Rebind<To, Tag<float>> d;
    const auto halves = hn::DemoteTo(d, hn::BitCast(Tag<std::int32_t>(), vector));
    std::array<To, kLanes<float>> lanes;
    hn::StoreU(halves, d, count == kLanes<float> ? to : lanes.data());
    if (count < kLanes<float>) std::copy_n(lanes.data(), count, to);
  } else if (count == kLanes<To>) {
    hn::StoreU(vector, Tag<To>(), to);
  } else {
    store_first(vector, to, count);
  }
}

/// A transposition that is not inlined, for the edges, where code size matters more than speed.
template <class T>
HWY_NOINLINE void transpose_in_memory(Square<T>& square) {
  transpose<T>(square);
}

/// Copies from a source whose columns are contiguous, by transposing squares in registers.
template <class To, class From>
HWY_NOINLINE void copy_columns(const MatrixView& from, std::int64_t rows, std::int64_t columns,
                               const CopyTarget& to) {
  using T = Lane<To>;
  constexpr std::int64_t kSide = kLanes<T>;
  const std::int64_t reach = std::min<std::int64_t>(rows, 256 / sizeof(From));
  const std::int64_t column_stride = from.column_stride;
  const std::int64_t row_stride = to.row_stride;
  for (std::int64_t column = 0; column < to.columns; column += kSide) {
    const From* source = static_cast<const From*>(from.data) + column * column_stride;
    To* target = static_cast<To*>(to.data) + column;
    std::int64_t row = 0;
    for (; column + kSide <= columns && row + kSide <= rows; row += kSide) {
      // The prefetch wraps into the next columns, so that short columns are prefetched too.
      const std::int64_t ahead =
          row + reach < rows ? row + reach : row + reach - rows + kSide * column_stride;
      Square<T> square;
      HWY_UNROLL(16)
      for (int i = 0; i < kSide; ++i) {
        __builtin_prefetch(source + i * column_stride + ahead);
        square[i] = load_lanes<To>(source + i * column_stride + row, kSide);
      }
      transpose<T>(square);
      HWY_UNROLL(16)
      for (int i = 0; i < kSide; ++i)
        store_lanes(square[i], target + (row + i) * row_stride, kSide);
    }
    for (; row < rows; row += kSide) {
      const std::int64_t height = std::min(kSide, rows - row);
      const std::int64_t width = std::min(kSide, columns - column);
      Square<T> edge;
      edge.fill(hn::Zero(Tag<T>()));
      HWY_UNROLL(1)
      for (std::int64_t i = 0; i < width; ++i) {
        edge[i] = load_lanes<To>(source + i * column_stride + row, height);
      }
      transpose_in_memory<T>(edge);
      const std::int64_t written = std::min(kSide, to.columns - column);
      HWY_UNROLL(1)
      for (std::int64_t i = 0; i < height; ++i)
        store_lanes(edge[i], target + (row + i) * row_stride, written);
    }
  }
}

template <class To, class From>
void copy_rows(const MatrixView& from, std::int64_t rows, std::int64_t columns,
               const CopyTarget& to) {
  constexpr std::int64_t kStep = kLanes<Lane<To>>;
  // The processor's own prefetcher does not follow short rows that are far apart.
  constexpr std::int64_t kRowsAhead = 8;
  const std::int64_t source_stride = from.row_stride;
  const std::int64_t target_stride = to.row_stride;
  const std::int64_t written = to.columns;
  const auto* source = static_cast<const From*>(from.data);
  auto* target = static_cast<To*>(to.data);
  for (std::int64_t row = 0; row < rows; ++row, source += source_stride, target += target_stride) {
    std::int64_t column = 0;
    for (; column + kStep <= columns; column += kStep) {
      __builtin_prefetch(source + kRowsAhead * source_stride + column);
      store_lanes(load_lanes<To>(source + column, kStep), target + column, kStep);
    }
    for (; column < written; column += kStep) {
      const auto rest = column < columns ? load_lanes<To>(source + column, columns - column)
                                         : hn::Zero(Tag<Lane<To>>());
      store_lanes(rest, target + column, std::min(kStep, written - column));
    }
  }
}

template <class To, class From>
void copy_elements(const MatrixView& from, std::int64_t rows, std::int64_t columns,
                   const CopyTarget& to) {
  for (std::int64_t row = 0; row < rows; ++row) {
    const From* source = static_cast<const From*>(from.data) + row * from.row_stride;
    To* target = static_cast<To*>(to.data) + row * to.row_stride;
    for (std::int64_t column = 0; column < columns; ++column) {
      target[column] = read_as<To>(source + column * from.column_stride);
    }
    std::fill(target + columns, target + to.columns, To{});
  }
}

template <class To, class From>
void copy_as(const MatrixView& from, std::int64_t rows, std::int64_t columns,
             const CopyTarget& to) {
  if (from.column_stride == 1 || columns == 1) {
    copy_rows<To, From>(from, rows, columns, to);
  } else if (from.row_stride == 1) {
    copy_columns<To, From>(from, rows, columns, to);
  } else {
    copy_elements<To, From>(from, rows, columns, to);
  }
}

void target_copy_block(const MatrixView& from, std::int64_t rows, std::int64_t columns,
                       const CopyTarget& to) {
  if (from.dtype == f32) {
    copy_as<float, float>(from, rows, columns, to);
  } else if (from.dtype == f64) {
    copy_as<double, double>(from, rows, columns, to);
  } else if (from.dtype == to.dtype) {
    copy_as<std::uint16_t, std::uint16_t>(from, rows, columns, to);
  } else if (from.dtype == f16) {
    copy_as<float, F16>(from, rows, columns, to);
  } else {
    copy_as<float, BF16>(from, rows, columns, to);
  }
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_copy_block);

void copy_block(const MatrixView& from, std::int64_t rows, std::int64_t columns,
                const CopyTarget& to) {
  HWY_DYNAMIC_DISPATCH(target_copy_block)(from, rows, columns, to);
}

}  // namespace lt::kernels
#endif
