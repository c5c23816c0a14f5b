#pragma once

#include "kernels/portable/tile_ops.h"

namespace lt::kernels {

/// Returns the tile function for an `f32` or `f64` opcode that calls the C library for each
/// element, or null for any other opcode.
TileOp find_library_op(int opcode, DType type);

}  // namespace lt::kernels
