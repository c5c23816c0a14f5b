// Counting and nonzero. Each group counts one tile of the mask, and a scan of the counts tells it
// where its coordinates go.

#include "device/opencl/kernels/scan.h"
#include "device/opencl/text.h"

namespace lt::opencl {
namespace {

// With a rank of 0 it writes each tile's count. Otherwise `counts` holds their running totals.
constexpr std::string_view kCompact = R"(
KERNEL void run(i64 first_group, i64 length, GLOBAL const u8* mask, i64 offset, GLOBAL i64* counts,
                i64 rank, GLOBAL const i64* sizes, i64 limit, GLOBAL i64* result) {
  SHARED u32 shared[PREFIX_SIZE];
  const i64 begin = POSITION * RUN, end = LESSER(length, begin + RUN);
  u32 own = 0;
  for (i64 j = begin; j < end; ++j) own += mask[offset + j];
  i64 found = before_lane(shared, ITEM, own);
  if (rank == 0) {
    if (ITEM == GROUP_SIZE - 1) counts[GROUP] = found + own;
    return;
  }
  if (GROUP > 0) found += counts[GROUP - 1];
  for (i64 j = begin; j < end && found < limit; ++j) {
    if (!mask[offset + j]) continue;
    i64 rest = j;
    for (i64 axis = rank - 1; axis > 0; --axis) {
      const i64 outer = quotient(rest, sizes[axis]);
      result[found * rank + axis] = rest - outer * sizes[axis];
      rest = outer;
    }
    result[found++ * rank] = rest;
  }
}
)";

std::int64_t tiles_of(const Operand& mask) {
  return divide_up(product(mask.sizes), kRun * kGroupSize);
}

void run_tiles(Device& device, const Operand& mask, const lt_buffer* counts, std::int64_t rank = 0,
               const lt_buffer* sizes = nullptr, std::int64_t limit = 0,
               const lt_buffer* result = nullptr) {
  device.run(cat(prefix_source(LT_OP_REDUCE_SUM, LT_I32), kCompact), tiles_of(mask),
             {product(mask.sizes), mask.buffer, mask.offset, counts, rank, sizes, limit, result});
}

/// For each tile, the true elements up to its end.
Scratch running_counts(Device& device, const Operand& mask) {
  const std::int64_t tiles = tiles_of(mask);
  const Scratch counts = device.allocate(tiles * 8);
  run_tiles(device, mask, counts.get());
  Scratch totals = device.allocate(tiles * 8);
  scan(device, LT_OP_REDUCE_SUM, {counts.get(), LT_I64, {tiles}, {1}, 0}, totals.get());
  return totals;
}

}  // namespace

void run_count(Device& device, const Call& call) {
  const Operand& mask = call.operands[0];
  const std::int64_t tiles = tiles_of(mask);
  if (tiles == 0) return device.fill(call.result, 0, 1);
  if (tiles == 1) return run_tiles(device, mask, call.result);
  device.copy(call.result, running_counts(device, mask).get(), (tiles - 1) * 8, 8);
}

void run_nonzero(Device& device, const Call& call) {
  const Operand& mask = call.operands[0];
  device.fill(call.result, call.value, product(call.result_sizes));
  const std::int64_t tiles = tiles_of(mask);
  if (tiles == 0) return;
  const Scratch counts = tiles > 1 ? running_counts(device, mask) : Scratch();
  const Scratch sizes = mask.sizes.size() > 1 ? device.table(mask.sizes) : Scratch();
  run_tiles(device, mask, counts.get(), std::ssize(mask.sizes), sizes.get(), call.result_sizes[0],
            call.result);
}

}  // namespace lt::opencl
