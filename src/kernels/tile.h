#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace lt::kernels {

/// A finished part of a row-major result. Rows count through all dimensions but the last.
struct Tile {
  std::int64_t row_begin, row_end, column_begin, column_end;
};

/// If set, a kernel calls this once for each tile of a partition of its result, while the tile is
/// in cache, on the thread that has finished it. It may overwrite the tile.
using Epilogue = FunctionRef<void(const Tile&)>;

}  // namespace lt::kernels
