#pragma once

#include <lt/dtype.h>

#include <cstdint>
#include <span>

#include "kernels/interval.h"

namespace lt::kernels {

constexpr std::int64_t kLineBytes = 64;

/// The inner dimension is cut into blocks of this many terms, so that a panel of `b` stays in
/// cache. Each block is one chain of multiply-adds, and an element is the sum of its chains in
/// order, on every code path. So this number fixes the bits of a result, and must not depend on the
/// processor's cache sizes.
constexpr std::int64_t kDepthBlock = 384;

/// Returns a row stride of at least `bytes` that is an odd number of cache lines, so that
/// consecutive rows map to different cache sets.
constexpr std::int64_t padded_row_bytes(std::int64_t bytes) {
  return round_up(bytes, kLineBytes) | kLineBytes;
}

/// Evenly spaced cache lines, of which the microkernel prefetches one for each step of depth. The
/// addresses need not be valid.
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

  // The remaining fields control prefetching, and change no result.
  bool prefetch_c = false;  ///< Prefetches each tile of `c` while its sums are computed.
  bool prefetch_b = false;  ///< Prefetches each panel, which must be dense, during the one before.
  const void* b_next = nullptr;  ///< If known, the panel that is needed after the last.
  /// The tiles of a panel prefetch one of these each, in place of the next panel.
  std::span<const PrefetchStream> prefetch_streams;
};

/// The register-tiled product for one type on one instruction set.
struct Microkernel {
  std::int64_t lanes;          ///< A power of two.
  std::int64_t panel_columns;  ///< A multiple of `lanes`.
  bool widens;                 ///< Whether `b` may have a half type.
  void (*multiply)(const BlockProduct&);
  /// Computes an element at a time, for results too small to fill the lanes. Takes any depth, in
  /// blocks of `kDepthBlock`, and a `b` of the same type whose columns are `b_panel_stride` apart.
  void (*multiply_scalars)(const BlockProduct&);

  std::int64_t whole_vectors(std::int64_t count) const { return (count + lanes - 1) & -lanes; }
};

/// Returns this processor's best microkernel for `f32` or `f64`.
const Microkernel& microkernel(DType dtype);

/// Returns the best microkernel for a prepacked matrix of this type and width, in products of type
/// `dtype`.
const Microkernel& microkernel_for_packed(DType dtype, DType b_dtype, std::int64_t columns);

}  // namespace lt::kernels
