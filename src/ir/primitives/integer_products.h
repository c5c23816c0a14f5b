#pragma once

// Products of integers, which wrap. Plug-ins run them as their definitions.

#include "ir/graph/operation.h"

namespace lt::prim {

/// As `matmul`, on `i32` or `i64`.
extern const ir::Primitive integer_matmul;

}  // namespace lt::prim
