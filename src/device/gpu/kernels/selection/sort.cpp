// A stable merge sort of keys with their positions. A bitonic network sorts runs of a tile's length
// in local memory. Then each pass merges pairs of runs: an element finds its rank among its
// neighbour's by binary search. A run keeps only as many elements as the result has, so `topk`
// does little more than the first step.

#include "device/gpu/kernels/selection/sort.h"

#include <algorithm>
#include <bit>

#include "device/gpu/codegen/types.h"
#include "device/gpu/kernels/batch.h"

namespace lt::gpu {
namespace {

constexpr std::int64_t kTile = 1024;
constexpr std::int64_t kMostLength = INT32_MAX;
/// A merge has at most this many groups for each compute unit, which then take turns. So it is
/// short if the device finds that most of a row is not used.
constexpr std::int64_t kGroupsPerUnit = 16;

constexpr std::string_view kKey = R"(
#define SIGN ((KEY)1 << (8 * sizeof(KEY) - 1))
FUNCTION KEY key_of(BITS bits) {
#if IS_REAL
  const KEY magnitude = bits & ~SIGN;
  if (magnitude > PUT(INFINITY)) return ~(KEY)0;
  return magnitude != 0 && magnitude != bits ? ~bits : bits | SIGN;
#else
  return (KEY)GET(bits) ^ SIGN;
#endif
}
)";

// A pass leaves `runs` in each row, with room for `kept` elements in each. The last leaves one,
// and writes it to `result`.
constexpr std::string_view kRuns = R"(
#define USED (used != 0 ? *used : length)
#define EMIT(row, run, rank, key, position)                     \
  if (runs == 1) {                                              \
    result[(row) * kept + (rank)] = position;                   \
  } else {                                                      \
    keys[((row) * runs + (run)) * kept + (rank)] = key;         \
    positions[((row) * runs + (run)) * kept + (rank)] = position; \
  }
)";

// Short rows share a tile. Each has a segment of 2^width_bits, padded with the largest key.
constexpr std::string_view kFirstRuns = R"(
#define LOCATE(slot)                                          \
  const i64 segment = (GROUP * TILE + (slot)) >> width_bits;  \
  const i64 row = DIVIDE(segment, runs), run = segment - row * runs; \
  const i32 rank = (slot) & (width - 1)

KERNEL void run(i64 first_group, PARAMETERS) {
  SHARED KEY tile_keys[TILE];
  SHARED u32 tile_positions[TILE];
  const i32 width = 1 << width_bits;
  const i64 end = USED;
  const bool is_idle = runs > 1 && (GROUP - DIVIDE(GROUP, runs) * runs) * TILE >= end;
  for (i32 slot = ITEM; slot < TILE; slot += GROUP_SIZE) {
    LOCATE(slot);
    const i64 j = run * width + rank;
    tile_keys[slot] = row < rows && j < end
                          ? key_of(x[BATCH_OFFSET(x, row) + j * stride]) ^ (KEY)flip : ~(KEY)0;
    tile_positions[slot] = (u32)j;
  }
  // The first step of a merge compares mirror images, so that every comparison sorts upwards.
  for (i32 size = 2, gap = 1; size <= (is_idle ? 0 : width);) {
    BARRIER;
    for (i32 pair = ITEM; pair < TILE / 2; pair += GROUP_SIZE) {
      const i32 low = 2 * pair - (pair & (gap - 1)), high = low ^ (2 * gap == size ? size - 1 : gap);
      const KEY a = tile_keys[low], b = tile_keys[high];
      const u32 i = tile_positions[low], j = tile_positions[high];
      if (b < a || (b == a && j < i)) {
        tile_keys[low] = b, tile_keys[high] = a;
        tile_positions[low] = j, tile_positions[high] = i;
      }
    }
    gap = gap == 1 ? size : gap / 2;
    size = gap == size ? 2 * size : size;
  }
  BARRIER;
  for (i32 slot = ITEM; slot < TILE; slot += GROUP_SIZE) {
    LOCATE(slot);
    if (row < rows && rank < kept && run * width + rank < end) {
      EMIT(first_row + row, run, rank, tile_keys[slot], tile_positions[slot])
    }
  }
}
)";

// Each of the old runs stands for `width` elements of its row.
constexpr std::string_view kMerge = R"(
#define SIZE_OF(run) GREATER(LESSER(old_kept, end - (run) * width), 0)

KERNEL void run(i64 first_group, i64 groups, PARAMETERS) {
  const i64 end = USED, per_row = quotient(end + width - 1, width) * old_kept;
  for (i64 i = POSITION; i < rows * per_row; i += groups * GROUP_SIZE) {
    const i64 row = quotient(i, per_row), in_row = i - row * per_row;
    const i64 own = quotient(in_row, old_kept), other = own ^ 1, index = in_row - own * old_kept;
    if (index >= SIZE_OF(own)) continue;
    const i64 start = row * old_runs * old_kept;
    const KEY key = old_keys[start + in_row];
    i64 before = 0;
    for (i64 high = SIZE_OF(other); before < high;) {
      const i64 middle = (before + high) >> 1;
      const KEY probe = old_keys[start + other * old_kept + middle];
      if (probe < key || (probe == key && other < own)) {
        before = middle + 1;
      } else {
        high = middle;
      }
    }
    if (index + before < kept) {
      EMIT(row, own >> 1, index + before, key, old_positions[start + in_row])
    }
  }
}
)";

/// What a pass leaves.
struct Runs {
  Runs(Device& device, const Operand& x, std::int64_t count, std::int64_t run_width)
      : width(run_width), in_row(divide_up(x.sizes.back(), width)), kept(std::min(count, width)) {
    if (in_row == 1) return;
    const std::int64_t elements = product(x.sizes) / x.sizes.back() * in_row * kept;
    keys = device.allocate(elements * std::max(traits(x.type).bytes, 4));
    positions = device.allocate(elements * 4);
  }

  std::int64_t width;
  std::int64_t in_row;
  std::int64_t kept;
  Scratch keys;
  Scratch positions;
};

}  // namespace

std::string key_source(int type) {
  return cat(element_macros(type), "#define KEY ", traits(type).bytes == 8 ? "u64" : "u32",
             "\n#define IS_REAL ", is_real(type) ? 1 : 0, kKey);
}

void check_sortable(std::int64_t length) {
  if (length > kMostLength)
    throw Failure(cat("it sorts at most ", kMostLength, " elements in a row, but got ", length));
}

void argsort(Device& device, const Operand& x, std::int64_t count, bool descending,
             const lt_buffer* used, const lt_buffer* result) {
  const std::int64_t length = x.sizes.back();
  check_sortable(length);
  const auto parameters_for = [&](const Runs& runs, std::int64_t rows) {
    Parameters parameters;
    parameters.number("rows", rows);
    parameters.number("length", length);
    parameters.buffer("used", "const i64", used);
    parameters.divisor("runs", runs.in_row);
    parameters.number("kept", runs.kept);
    parameters.buffer("keys", "KEY", runs.keys.get());
    parameters.buffer("positions", "u32", runs.positions.get());
    parameters.buffer("result", "i64", result);
    return parameters;
  };

  const std::uint64_t width = std::bit_ceil<std::uint64_t>(std::min(length, kTile));
  Runs runs(device, x, count, static_cast<std::int64_t>(width));
  for_each_batch_slice(batch_axes(x, x, x.sizes.size() - 1), 3, [&](const BatchSlice& slice) {
    Parameters parameters = parameters_for(runs, slice.count);
    parameters.define("TILE", kTile);
    parameters.input("x", x.type, x.buffer);
    add_batch(parameters, slice, 0, "x", x.offset);
    parameters.number("stride", x.strides.back());
    parameters.number("first_row", slice.first);
    parameters.number("width_bits", std::countr_zero(width));
    parameters.number("flip", descending ? -1 : 0);
    device.run(*device.compile(
                   cat(key_source(x.type), parameters.macros(), kBatchOffset, kRuns, kFirstRuns)),
               divide_up(slice.count * runs.in_row * runs.width, kTile), parameters.arguments());
  });

  const std::int64_t rows = product(x.sizes) / length;
  while (runs.in_row > 1) {
    Runs merged(device, x, count, 2 * runs.width);
    Parameters parameters = parameters_for(merged, rows);
    parameters.number("width", runs.width);
    parameters.number("old_runs", runs.in_row);
    parameters.number("old_kept", runs.kept);
    parameters.buffer("old_keys", "const KEY", runs.keys.get());
    parameters.buffer("old_positions", "const u32", runs.positions.get());
    const auto program =
        device.compile(cat(key_source(x.type), parameters.macros(), kRuns, kMerge));
    const std::int64_t groups =
        std::min(divide_up(rows * runs.in_row * runs.kept, program->group_size),
                 kGroupsPerUnit * device.hardware().compute_units);
    Arguments arguments = parameters.arguments();
    arguments.insert(arguments.begin(), groups);
    device.run(*program, groups, arguments);
    runs = std::move(merged);
  }
}

void run_argsort(Device& device, const PrimitiveArgs& args) {
  argsort(device, args.operands[0], args.attribute("count"), args.attribute("descending") != 0,
          nullptr, args.result());
}

}  // namespace lt::gpu
