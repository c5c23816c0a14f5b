#pragma once

#include "kernels/portable/tile_ops.h"

namespace lt::kernels {

/// Returns the tile function for an opcode that `expand_math` leaves on `f64`, which calls the C
/// library for each element, or null for any other opcode.
TileOp find_library_op(int opcode);

}  // namespace lt::kernels
