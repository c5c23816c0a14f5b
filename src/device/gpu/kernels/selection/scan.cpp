// Prefix sums and products. A row that one group cannot hold is cut into parts. Their totals are
// scanned recursively, and each part then starts from the total of those before it.

#include "device/gpu/kernels/selection/scan.h"

#include "device/gpu/codegen/expression.h"
#include "device/gpu/codegen/types.h"
#include "device/gpu/kernels/batch.h"
#include "device/gpu/kernels/row_mapping.h"

namespace lt::gpu {
namespace {

constexpr std::string_view kPrefix = R"(
#define PREFIX_SIZE (GROUP_SIZE + GROUP_SIZE / 16)
FUNCTION BITS before_lane(LOCAL BITS* shared, i32 lane, BITS own) {
  LOCAL BITS* sixteens = shared + GROUP_SIZE;
  shared[ITEM] = own;
  BARRIER;
  BITS nearby = IDENTITY;
  for (i32 i = ITEM - lane % 16; i < ITEM; ++i) nearby = combine(nearby, shared[i]);
  if (lane % 16 == 15) sixteens[ITEM / 16] = combine(nearby, own);
  BARRIER;
  BITS distant = IDENTITY;
  for (i32 i = ITEM / 16 - lane / 16; i < ITEM / 16; ++i) distant = combine(distant, sixteens[i]);
  return combine(distant, nearby);
}
)";

// With `totals_only`, the result has one element for each part.
constexpr std::string_view kScan = R"(
KERNEL void run(i64 first_group, i64 rows, i64 length, i64 lane_bits, i64 parts, i64 size1,
                i64 size2, GLOBAL const BITS* x, i64 x_offset, i64 x0, i64 x1, i64 x2, i64 stride,
                i64 totals_only, GLOBAL const BITS* carries, GLOBAL BITS* result, i64 first_row) {
  SHARED BITS shared[PREFIX_SIZE];
  const i32 lanes = 1 << lane_bits, lane = ITEM & (lanes - 1);
  const i64 piece = POSITION >> lane_bits;
  const i64 row = quotient(piece, parts), part = piece - row * parts;
  const i64 p01 = quotient(row, size2), p2 = row - p01 * size2;
  const i64 p0 = quotient(p01, size1), p1 = p01 - p0 * size1;
  const i64 start = x_offset + p0 * x0 + p1 * x1 + p2 * x2;
  const i64 begin = (part * lanes + lane) * RUN;
  const i64 end = row < rows ? LESSER(length, begin + RUN) : 0;
  BITS own = IDENTITY;
  for (i64 j = begin; j < end; ++j) own = combine(own, x[start + j * stride]);
  BITS total = before_lane(shared, lane, own);
  if (row >= rows) return;
  if (totals_only) {
    if (lane == lanes - 1) result[(first_row + row) * parts + part] = combine(total, own);
    return;
  }
  if (part > 0) total = combine(carries[(first_row + row) * parts + part - 1], total);
  for (i64 j = begin; j < end; ++j) {
    total = combine(total, x[start + j * stride]);
    result[(first_row + row) * length + j] = total;
  }
}
)";

}  // namespace

std::string prefix_source(int reduction, int type) {
  return cat("#define BITS ", traits(type).bits, "\n#define RUN ", kRun, "\n#define IDENTITY ",
             identity(reduction, type), "\nFUNCTION BITS combine(BITS a, BITS b) { return ",
             combined(reduction, type, "a", "b"), "; }", kPrefix);
}

void scan(Device& device, int reduction, const Operand& x, const lt_buffer* result) {
  const auto program = device.compile(cat(prefix_source(reduction, x.type), kScan));
  const std::int64_t length = x.sizes.back();
  const std::int64_t lane_bits = lane_bits_for(length, kRun, program->group_size);
  const std::int64_t parts = divide_up(length, kRun << lane_bits);
  const auto pass = [&](std::int64_t totals_only, const lt_buffer* carries, const lt_buffer* to) {
    for_each_batch_slice(batch_axes(x, x, x.sizes.size() - 1), 3, [&](const BatchSlice& slice) {
      const std::vector<BatchAxis>& axes = slice.axes;
      device.run(*program, divide_up((slice.count * parts) << lane_bits, program->group_size),
                 {slice.count, length, lane_bits, parts, axes[1].size, axes[2].size, x.buffer,
                  x.offset + slice.offsets[0], axes[0].strides[0], axes[1].strides[0],
                  axes[2].strides[0], x.strides.back(), totals_only, carries, to, slice.first});
    });
  };
  if (parts == 1) return pass(0, nullptr, result);
  const std::int64_t rows = product(x.sizes) / length;
  const Scratch totals = device.allocate(rows * parts * traits(x.type).bytes);
  const Scratch carries = device.allocate(rows * parts * traits(x.type).bytes);
  pass(1, nullptr, totals.get());
  scan(device, reduction, {totals.get(), x.type, {rows, parts}, {parts, 1}, 0}, carries.get());
  pass(0, carries.get(), result);
}

void run_scan(Device& device, const PrimitiveArgs& args) {
  scan(device, args.attribute("multiply") != 0 ? LT_OP_REDUCE_PROD : LT_OP_REDUCE_SUM,
       args.operands[0], args.result());
}

}  // namespace lt::gpu
