// Scatter without races. A first kernel links the writes to each position into a list, or keeps
// only the last if they replace. One work-item then applies the whole list. That needs only 32-bit
// atomics, whatever the type.

#include <algorithm>

#include "device/gpu/codegen/expression.h"
#include "device/gpu/codegen/types.h"
#include "device/gpu/kernels/primitive.h"

namespace lt::gpu {
namespace {

/// The writes of one round are numbered from 1, in 32 bits.
constexpr std::int64_t kMostWrites = std::int64_t{1} << 26U;

enum Task : std::uint8_t { kClear, kKeepLast, kLink };

// `heads` is as large as the result, but only the places that are written to are ever touched.
constexpr std::string_view kGather = R"(
KERNEL void run(i64 first_group, i64 count, GLOBAL const i64* places, i64 offset,
                GLOBAL u32* heads, GLOBAL u32* links, i64 task) {
  const i64 i = POSITION;
  if (i >= count) return;
  GLOBAL u32* head = heads + places[offset + i];
  if (task == CLEAR) ATOMIC_SWAP(head, 0u);
  if (task == KEEP_LAST) ATOMIC_MAX(head, (u32)i + 1);
  if (task == LINK) links[i] = ATOMIC_SWAP(head, (u32)i + 1);
}
)";

constexpr std::string_view kApply = R"(
KERNEL void run(i64 first_group, i64 count, GLOBAL const i64* places, i64 offset,
                GLOBAL const u32* heads, GLOBAL const u32* links, GLOBAL const BITS* source,
                i64 source_offset, GLOBAL BITS* result) {
  const i64 i = POSITION;
  if (i >= count) return;
  const i64 place = places[offset + i];
  if (heads[place] != i + 1) return;
#ifdef COMBINED
  BITS total = result[place];
  for (u32 write = (u32)i + 1; write != 0; write = links[write - 1]) {
    const BITS next = source[source_offset + write - 1];
    total = COMBINED;
  }
  result[place] = total;
#else
  result[place] = source[source_offset + i];
#endif
}
)";

int reduction_of(std::int64_t combine) {
  switch (combine) {
    case LT_ADD: return LT_OP_REDUCE_SUM;
    case LT_MULTIPLY: return LT_OP_REDUCE_PROD;
    case LT_MINIMUM: return LT_OP_REDUCE_MIN;
    case LT_MAXIMUM: return LT_OP_REDUCE_MAX;
    default: throw Failure(cat("there is no lt_combine ", combine));
  }
}

}  // namespace

void run_scatter(Device& device, const PrimitiveArgs& args) {
  const Operand& positions = args.operands[0];
  const Operand& source = args.operands[1];
  const std::int64_t total = product(positions.sizes);
  if (total == 0) return;
  const std::int64_t combine = args.attribute("combine");
  const bool replaces = combine == LT_REPLACE;
  const std::string gather = cat("#define CLEAR ", int{kClear}, "\n#define KEEP_LAST ",
                                 int{kKeepLast}, "\n#define LINK ", int{kLink}, kGather);
  std::string apply = cat("#define BITS ", traits(args.type).bits);
  if (!replaces) {
    apply +=
        cat("\n#define COMBINED ", combined(reduction_of(combine), args.type, "total", "next"));
  }
  apply += kApply;

  const Scratch heads = device.allocate(product(args.result_sizes) * 4);
  const Scratch links = replaces ? Scratch() : device.allocate(std::min(total, kMostWrites) * 4);
  for (std::int64_t done = 0; done < total; done += kMostWrites) {
    const std::int64_t count = std::min(total - done, kMostWrites);
    const std::int64_t offset = positions.offset + done;
    for (const Task task : {kClear, replaces ? kKeepLast : kLink}) {
      run_items(device, gather, count,
                {count, positions.buffer, offset, heads.get(), links.get(), std::int64_t{task}});
    }
    run_items(device, apply, count,
              {count, positions.buffer, offset, heads.get(), links.get(), source.buffer,
               source.offset + done, args.result()});
  }
}

}  // namespace lt::gpu
