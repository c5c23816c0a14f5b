// Counting and nonzero. Each group counts one tile of the mask, and a scan of the counts tells it
// where its coordinates go.

#include "device/gpu/kernels/selection/compact.h"

#include "device/gpu/kernels/selection/scan.h"
#include "device/gpu/text.h"

namespace lt::gpu {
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

/// Runs the compaction kernel over the tiles of a mask, which must not be empty.
class Tiles {
 public:
  Tiles(Device& device, const Operand& mask)
      : device_(&device),
        mask_(&mask),
        program_(device.compile(cat(prefix_source(LT_OP_REDUCE_SUM, LT_I32), kCompact))) {}

  std::int64_t count() const {
    return divide_up(product(mask_->sizes), kRun * program_->group_size);
  }

  void run(const lt_buffer* counts, std::int64_t rank = 0, const lt_buffer* sizes = nullptr,
           std::int64_t limit = 0, const lt_buffer* result = nullptr) const {
    device_->run(
        *program_, count(),
        {product(mask_->sizes), mask_->buffer, mask_->offset, counts, rank, sizes, limit, result});
  }

  /// Returns, for each tile, the number of true elements up to its end.
  Scratch running_counts() const {
    const Scratch counts = device_->allocate(count() * 8);
    run(counts.get());
    Scratch totals = device_->allocate(count() * 8);
    scan(*device_, LT_OP_REDUCE_SUM, {counts.get(), LT_I64, {count()}, {1}, 0}, totals.get());
    return totals;
  }

 private:
  Device* device_;
  const Operand* mask_;
  std::shared_ptr<Program> program_;
};

}  // namespace

void compact(Device& device, const Operand& mask, const lt_buffer* count,
             const lt_buffer* positions) {
  const Tiles tiles(device, mask);
  const Scratch counts = tiles.running_counts();
  device.copy(count, counts.get(), (tiles.count() - 1) * 8, 8);
  tiles.run(counts.get(), 1, nullptr, mask.sizes[0], positions);
}

void run_count(Device& device, const PrimitiveArgs& args) {
  const Operand& mask = args.operands[0];
  if (product(mask.sizes) == 0) return device.fill(args.result(), 0, 1);
  const Tiles tiles(device, mask);
  if (tiles.count() == 1) return tiles.run(args.result());
  device.copy(args.result(), tiles.running_counts().get(), (tiles.count() - 1) * 8, 8);
}

void run_nonzero(Device& device, const PrimitiveArgs& args) {
  const Operand& mask = args.operands[0];
  device.fill(args.result(), args.attribute("padding"), product(args.result_sizes));
  if (product(mask.sizes) == 0) return;
  const Tiles tiles(device, mask);
  const Scratch counts = tiles.count() > 1 ? tiles.running_counts() : Scratch();
  const Scratch sizes = mask.sizes.size() > 1 ? device.table(mask.sizes) : Scratch();
  tiles.run(counts.get(), std::ssize(mask.sizes), sizes.get(), args.result_sizes[0], args.result());
}

}  // namespace lt::gpu
