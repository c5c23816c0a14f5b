#include "device/gpu/codegen/types.h"
#include "device/gpu/kernels/primitive.h"

namespace lt::gpu {
namespace {

constexpr std::string_view kSearch = R"(
KERNEL void run(i64 first_group, i64 count, i64 per_row, i64 length, i64 right,
                GLOBAL const BITS* sorted, i64 sorted_offset, GLOBAL const BITS* x, i64 x_offset,
                GLOBAL i64* result) {
  const i64 i = POSITION;
  if (i >= count) return;
  const i64 start = sorted_offset + quotient(i, per_row) * length;
  const NUMBER wanted = GET(x[x_offset + i]);
  i64 low = 0;
  for (i64 high = length; low < high;) {
    const i64 middle = (low + high) >> 1;
    const NUMBER probe = GET(sorted[start + middle]);
    if (right ? wanted < probe : wanted <= probe) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  result[i] = low;
}
)";

}  // namespace

void run_search(Device& device, const PrimitiveArgs& args) {
  const Operand& sorted = args.operands[0];
  const Operand& x = args.operands[1];
  const std::int64_t count = product(x.sizes);
  run_items(device, cat(element_macros(x.type), kSearch), count,
            {count, x.sizes.back(), sorted.sizes.back(), args.attribute("right"), sorted.buffer,
             sorted.offset, x.buffer, x.offset, args.result()});
}

}  // namespace lt::gpu
