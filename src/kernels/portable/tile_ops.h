#pragma once

// Arithmetic on tiles of elements, compiled once for each instruction set that Highway knows.

#include <lt/driver.h>
#include <lt/dtype.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace lt::kernels {

/// Operations go through a tile this many elements at a time, and may run on to the next multiple.
inline constexpr std::int64_t kChunk = 16;

struct TileOperand {
  const std::byte* data = nullptr;
  /// -1 for a tile. 0 for a value that is the same in all lanes, stored as one chunk.
  std::int64_t mask = 0;
};
using TileOperands = std::array<TileOperand, 3>;

/// `out` overlaps no operand.
using TileOp = void (*)(std::byte* out, const TileOperands& in, std::int64_t count);

/// For an instruction that only computes. `source` is the type of its first operand.
TileOp find_tile_op(const lt_instruction& step, DType source);

struct TileReduction {
  /// Folds element i into `totals[i & wrap]`, where `wrap + 1` is a power of two from `kChunk` up.
  void (*accumulate)(std::byte* totals, TileOperand in, std::int64_t count, std::int64_t wrap);
  /// Folds `count` totals, a power of two, into the first.
  void (*finish)(std::byte* totals, std::int64_t count);
};
TileReduction find_tile_reduction(const lt_instruction& step);

}  // namespace lt::kernels
