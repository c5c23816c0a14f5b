// Chooses among three ways to multiply: CLBlast for large products, a loop program for results that
// would waste most of a tile, and otherwise the tiled kernel below.

#include "device/opencl/kernels/matmul.h"

#include <algorithm>

#include "device/opencl/codegen/types.h"
#include "device/opencl/kernels/loop_kernel.h"

namespace lt::opencl {
namespace {

constexpr std::int64_t kTile = 16;
static_assert(kTile * kTile == kMostGroupSize);
/// Below this many multiplications in one product, CLBlast is not worth its seconds of compiling.
constexpr double kLeastForClblast = 128.0 * 128 * 128;

// A group computes one tile of the result, and each work-item one element, or several if the group
// is smaller than the tile.
constexpr std::string_view kTiled = R"(
#define EACH (TILE * TILE / GROUP_SIZE)

// Neighbouring work-items read along whichever axis has the smaller stride.
FUNCTION void load_tile(LOCAL NUMBER* tile, GLOBAL const BITS* from, i64 rows, i64 columns,
                        i64 row_stride, i64 column_stride) {
  for (i32 e = 0; e < EACH; ++e) {
    const i32 place = e * GROUP_SIZE + ITEM;
    const i32 row = row_stride < column_stride ? place % TILE : place / TILE;
    const i32 column = row_stride < column_stride ? place / TILE : place % TILE;
    tile[row * (TILE + 1) + column] =
        row < rows && column < columns ? GET(from[row * row_stride + column * column_stride]) : 0;
  }
}

KERNEL void run(i64 first_group, i64 m, i64 n, i64 k, i64 size1, i64 size2,
                GLOBAL const BITS* a, i64 a_offset, i64 a0, i64 a1, i64 a2, i64 a_row, i64 a_column,
                GLOBAL const BITS* b, i64 b_offset, i64 b0, i64 b1, i64 b2, i64 b_row, i64 b_column,
                GLOBAL BITS* result, i64 offset) {
  // The extra column spreads the rows over the memory banks.
  SHARED NUMBER a_tile[TILE * (TILE + 1)];
  SHARED NUMBER b_tile[TILE * (TILE + 1)];
  const i64 down = (m + TILE - 1) / TILE, over = (n + TILE - 1) / TILE;
  const i64 band = quotient(GROUP, over), left = (GROUP - band * over) * TILE;
  const i64 matrix = quotient(band, down), top = (band - matrix * down) * TILE;
  const i64 p01 = quotient(matrix, size2), p2 = matrix - p01 * size2;
  const i64 p0 = quotient(p01, size1), p1 = p01 - p0 * size1;
  a += a_offset + p0 * a0 + p1 * a1 + p2 * a2 + top * a_row;
  b += b_offset + p0 * b0 + p1 * b1 + p2 * b2 + left * b_column;
  NUMBER totals[EACH];
  for (i32 e = 0; e < EACH; ++e) totals[e] = 0;
  for (i64 done = 0; done < k; done += TILE) {
    load_tile(a_tile, a + done * a_column, m - top, k - done, a_row, a_column);
    load_tile(b_tile, b + done * b_row, k - done, n - left, b_row, b_column);
    BARRIER;
    for (i32 e = 0; e < EACH; ++e) {
      const i32 place = e * GROUP_SIZE + ITEM, row = place / TILE, column = place % TILE;
      NUMBER block = 0;
#pragma unroll
      for (i32 i = 0; i < TILE; ++i)
        block = fma(a_tile[row * (TILE + 1) + i], b_tile[i * (TILE + 1) + column], block);
      totals[e] += block;
    }
    BARRIER;
  }
  for (i32 e = 0; e < EACH; ++e) {
    const i32 place = e * GROUP_SIZE + ITEM, row = place / TILE, column = place % TILE;
    if (top + row < m && left + column < n)
      result[offset + (matrix * m + top + row) * n + left + column] = PUT(totals[e]);
  }
}
)";

void multiply_in_tiles(Device& device, Program& tiled, const Product& p) {
  for_each_batch_slice(p.batch, 3, [&](const BatchSlice& slice) {
    Arguments arguments = {p.m, p.n, p.k, slice.axes[1].size, slice.axes[2].size};
    for (const int side : {0, 1}) {
      const Matrices& x = side == 0 ? p.a : p.b;
      arguments.insert(arguments.end(), {x.buffer, x.offset + slice.offsets[side]});
      for (const BatchAxis& axis : slice.axes) arguments.emplace_back(axis.strides[side]);
      arguments.insert(arguments.end(), {x.row_stride, x.column_stride});
    }
    arguments.insert(arguments.end(), {p.result, slice.first * p.m * p.n});
    device.run(tiled, slice.count * divide_up(p.m, kTile) * divide_up(p.n, kTile), arguments);
  });
}

/// Returns a loop program's instructions for a dot product of buffers 0 and 1 into buffer 2. Each
/// buffer uses the form with its own number.
std::vector<lt_instruction> dot_product(int type) {
  std::vector<lt_instruction> code;
  const auto add = [&](int opcode, int result, int a, int b = LT_NONE, int buffer = LT_NONE) {
    code.push_back({opcode, result, {a, b, LT_NONE}, LT_NONE, buffer, buffer, {0, LT_NONE}});
    return static_cast<int>(code.size()) - 1;
  };
  const int wide = type == LT_F64 ? LT_F64 : LT_F32;
  const int a = add(LT_OP_CAST, wide, add(LT_OP_LOAD, type, LT_NONE, LT_NONE, 0));
  const int b = add(LT_OP_CAST, wide, add(LT_OP_LOAD, type, LT_NONE, LT_NONE, 1));
  const int sum = add(LT_OP_REDUCE_SUM, wide, add(LT_OP_MUL, wide, a, b));
  add(LT_OP_STORE, type, LT_NONE, add(LT_OP_CAST, type, sum), 2);
  return code;
}

/// Each element of the result is a row of a loop, so a long k is shared among work-items.
void multiply_as_loop(Device& device, const Product& p) {
  std::vector<BatchAxis> axes = p.batch;
  axes.push_back({p.m, {p.a.row_stride, 0}});
  axes.push_back({p.n, {0, p.b.column_stride}});
  std::vector<lt_number> extents;
  std::vector<lt_number> forms;
  const auto append = [](std::vector<lt_number>& to, std::int64_t value) {
    to.push_back({value, LT_NONE});
  };
  std::int64_t stride = 1;
  for (const BatchAxis& axis : axes) {
    append(extents, axis.size);
    stride *= axis.size;
  }
  append(extents, p.k);
  for (const int side : {0, 1}) {
    for (const BatchAxis& axis : axes) append(forms, axis.strides[side]);
    // The stride along k is passed as an argument, so that the load counts as varying even if the
    // stride is 0. An empty row then loads nothing.
    forms.push_back({0, side});
    append(forms, side == 0 ? p.a.offset : p.b.offset);
  }
  for (const BatchAxis& axis : axes) append(forms, stride /= axis.size);
  forms.insert(forms.end(), 2, {0, LT_NONE});

  const std::vector<lt_instruction> code = dot_product(p.type);
  const LoopKernel kernel(
      device, {sizeof(lt_loop_program), static_cast<int>(extents.size()), 1, extents.data(), 3,
               forms.data(), static_cast<int>(code.size()), code.data()});
  const std::array buffers = {p.a.buffer, p.b.buffer, p.result};
  const std::array arguments = {p.a.column_stride, p.b.row_stride};
  kernel.launch(device, {sizeof(lt_launch), 3, buffers.data(), 2, arguments.data(), nullptr, 0});
}

Product product_of(const PrimitiveArgs& args) {
  const Operand& a = args.operands[0];
  const Operand& b = args.operands[1];
  const std::size_t rank = a.sizes.size() - 2;
  Product p{.type = args.type,
            .batch = batch_axes(a, b, rank),
            .m = a.sizes[rank],
            .n = b.sizes[rank + 1],
            .k = a.sizes[rank + 1],
            .a = {a.buffer, a.offset, a.strides[rank], a.strides[rank + 1]},
            .b = {b.buffer, b.offset, b.strides[rank], b.strides[rank + 1]},
            .result = args.result};
  // A batch that shares its right side is one taller product.
  if (!p.batch.empty() && p.batch.back().strides[1] == 0) {
    if (p.m == 1) p.a.row_stride = p.batch.back().strides[0];
    if (p.batch.back().strides[0] == p.m * p.a.row_stride) {
      p.m *= p.batch.back().size;
      p.batch.pop_back();
    }
  }
  return p;
}

}  // namespace

void run_matmul(Device& device, const PrimitiveArgs& args) {
  const Product p = product_of(args);
  const bool wastes_tiles = std::min(p.m, p.n) < kTile / 4 || p.m * p.n <= kTile * kTile / 4;
  if (p.k == 0 || wastes_tiles) return multiply_as_loop(device, p);
  const bool large = static_cast<double>(p.m * p.n) * static_cast<double>(p.k) >= kLeastForClblast;
  const auto tiled = device.compile(cat(element_macros(p.type), "#define TILE ", kTile, kTiled));
  // CLBlast does not ask for its kernels' limits. They need more registers than ours, so a limit
  // on ours holds for them too.
  const std::size_t most_group_size =
      device.has_limited(*tiled) ? tiled->group_size : device.hardware().most_group_size;
  if (!large || !multiply_with_clblast(device, p, most_group_size))
    multiply_in_tiles(device, *tiled, p);
}

}  // namespace lt::opencl
