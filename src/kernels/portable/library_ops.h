#pragma once

#include "kernels/portable/tile_ops.h"

namespace lt::kernels {

/// The functions of `f32` and `f64` that call the C library for each element. Null for any other.
TileOp find_library_op(int opcode, DType type);

}  // namespace lt::kernels
