#pragma once

#include <lt/dtype.h>

#include <cstdint>

namespace lt::kernels {

constexpr std::int64_t divide_up(std::int64_t x, std::int64_t y) { return (x + y - 1) / y; }
constexpr std::int64_t round_up(std::int64_t x, std::int64_t y) { return divide_up(x, y) * y; }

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
  /// If set, the panels are dense and far away. Each is fetched while the one before it is in use,
  /// and this is the panel that will be wanted after the last.
  const void* b_next = nullptr;

  void* c = nullptr;
  std::int64_t c_row_stride = 0;
  bool accumulate = false;
};

/// The register-tiled product for one type on one instruction set.
struct Microkernel {
  std::int64_t lanes;          ///< A power of two.
  std::int64_t panel_columns;  ///< A multiple of `lanes`.
  void (*multiply)(const BlockProduct&);

  std::int64_t whole_vectors(std::int64_t count) const { return (count + lanes - 1) & -lanes; }
};

/// The best that this processor has for `f32` or `f64`.
const Microkernel& microkernel(DType dtype);

}  // namespace lt::kernels
