#pragma once

#include <lt/dtype.h>

#include <cstdint>
#include <span>

#include "kernels/interval.h"

namespace lt::kernels {

constexpr std::int64_t kLineBytes = 64;

/// Every element of a whole product is the sum, in order, of one chain of multiply-adds for each
/// this many terms. It fixes the bits of a result, so it must not follow the size of a cache.
constexpr std::int64_t kDepthBlock = 384;

/// Room for a row of at least `bytes`. An odd number of lines spreads rows over a cache's sets.
constexpr std::int64_t padded_row_bytes(std::int64_t bytes) {
  return round_up(bytes, kLineBytes) | kLineBytes;
}

/// Cache lines at even distances, to be fetched one for each step of depth. They need not exist.
struct PrefetchStream {
  const void* first;
  std::int64_t byte_step;
};

/// c = a @ b or c += a @ b, on blocks that fit in cache. No size is 0. Strides count elements.
///
/// Each element is one chain of multiply-adds from zero, in order of depth, which is then stored or
/// added. Every register tile keeps to that, so the bits never depend on the tile.
struct BlockProduct {
  std::int64_t rows = 0, columns = 0, depth = 0;

  const void* a = nullptr;
  std::int64_t a_row_stride = 0, a_depth_stride = 1;

  /// Panels of `Microkernel::panel_columns` adjacent columns. A row of the last panel is read up to
  /// a whole vector, and to a whole panel if `b_dtype` is a half type.
  const void* b = nullptr;
  DType b_dtype = f32;
  std::int64_t b_depth_stride = 0, b_panel_stride = 0;

  void* c = nullptr;
  std::int64_t c_row_stride = 0;
  bool accumulate = false;

  // The rest hides the wait for memory behind arithmetic, and changes no result.
  bool prefetch_c = false;  ///< Fetches each tile of `c` while its sums are under way.
  bool prefetch_b = false;  ///< Fetches each panel, which must be dense, during the one before it.
  const void* b_next = nullptr;  ///< If known, the panel that is wanted after the last.
  std::span<const PrefetchStream>
      prefetch_streams;  ///< Each tile of a panel fetches one of these instead.
};

/// The register-tiled product for one type on one instruction set.
struct Microkernel {
  std::int64_t lanes;          ///< A power of two.
  std::int64_t panel_columns;  ///< A multiple of `lanes`.
  bool widens;                 ///< Whether `b` may have a half type.
  void (*multiply)(const BlockProduct&);
  /// An element at a time, for results that would leave the lanes empty. Takes any depth, in blocks
  /// of `kDepthBlock`, and a `b` of the same type whose columns are `b_panel_stride` apart.
  void (*multiply_scalars)(const BlockProduct&);

  std::int64_t whole_vectors(std::int64_t count) const { return (count + lanes - 1) & -lanes; }
};

/// The best that this processor has for `f32` or `f64`.
const Microkernel& microkernel(DType dtype);

/// The best for streaming a packed matrix of this type and width, in products of type `dtype`.
const Microkernel& microkernel_for_packed(DType dtype, DType b_dtype, std::int64_t columns);

}  // namespace lt::kernels
