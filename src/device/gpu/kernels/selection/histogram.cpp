#include "device/gpu/codegen/types.h"
#include "device/gpu/kernels/primitive.h"

namespace lt::gpu {
namespace {

constexpr std::int64_t kPerGroup = 32 * kMostGroupSize;

// Atomics on a few global bins would be heavily contended, so each work-group counts the first bins
// in local memory.
constexpr std::string_view kHistogram = R"(
#define NEAR_BINS 2048

// Adds to a 64-bit count with 32-bit atomics. Whoever makes the low half wrap carries.
FUNCTION void add_to(GLOBAL u32* halves, u32 more) {
  if (ATOMIC_ADD(halves, more) > ~more) ATOMIC_ADD(halves + 1, 1u);
}

KERNEL void run(i64 first_group, i64 count, GLOBAL const BITS* x, i64 offset, i64 bins,
                GLOBAL u32* result) {
  SHARED u32 nearby[NEAR_BINS];
  const i32 near_bins = (i32)LESSER(bins, NEAR_BINS);
  for (i32 bin = ITEM; bin < near_bins; bin += GROUP_SIZE) nearby[bin] = 0;
  BARRIER;
  const i64 end = LESSER(count, (GROUP + 1) * PER_GROUP);
  for (i64 i = GROUP * PER_GROUP + ITEM; i < end; i += GROUP_SIZE) {
    const i64 bin = GET(x[offset + i]);
    if (bin >= 0 && bin < near_bins) ATOMIC_ADD(nearby + bin, 1u);
    if (bin >= near_bins && bin < bins) add_to(result + 2 * bin, 1);
  }
  BARRIER;
  for (i32 bin = ITEM; bin < near_bins; bin += GROUP_SIZE) {
    if (nearby[bin] != 0) add_to(result + 2 * bin, nearby[bin]);
  }
}
)";

}  // namespace

void run_histogram(Device& device, const PrimitiveArgs& args) {
  const Operand& x = args.operands[0];
  const std::int64_t count = product(x.sizes);
  const std::int64_t bins = args.result_sizes[0];
  device.fill(args.result(), 0, bins);
  if (count == 0) return;
  device.run(
      *device.compile(cat(element_macros(x.type), "#define PER_GROUP ", kPerGroup, kHistogram)),
      divide_up(count, kPerGroup), {count, x.buffer, x.offset, bins, args.result()});
}

}  // namespace lt::gpu
