#pragma once

// Products of integers, which wrap. Plug-ins run them as their definitions.

#include "ir/graph/operation.h"

namespace lt::prim {

/// As `matmul`, on `i32` or `i64`.
extern const ir::Primitive integer_matmul;
/// As `matmul`, on operands that are each `i8` or `u8`, with an `i32` result.
extern const ir::Primitive byte_matmul;

}  // namespace lt::prim
