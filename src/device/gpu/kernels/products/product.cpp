// A product runs in tiles, or as dot products if it would waste most of a tile. If either leaves
// the device short of work, several groups share the sum along k, and a last kernel adds their
// parts.

#include "device/gpu/kernels/products/product.h"

#include <algorithm>

#include "device/gpu/codegen/types.h"
#include "device/gpu/kernels/epilogue.h"
#include "device/gpu/kernels/row_mapping.h"

namespace lt::gpu {
namespace {

/// A work-item computes a square of the result with this side, and a group has up to 16 side by
/// side.
constexpr std::int64_t kSquare = 4;
constexpr std::int64_t kMostSquaresOver = 16;
/// The terms that a group holds in local memory at once.
constexpr std::int64_t kSlab = 16;
/// A part of a tile's sum has at least this many terms, to pay for storing it.
constexpr std::int64_t kLeastTermsInPart = 256;

// The sums are numbered in the order in which neighbouring work-items should take them.
constexpr std::string_view kSums = R"(
#if BATCH_IS_INNER
#define NUMBER_OF(matrix, row, column) (((row) * batch + (matrix)) * n + (column))
#define LOCATE(sum)                                           \
  const i64 line = DIVIDE(sum, n), column = (sum) - line * n; \
  const i64 row = DIVIDE(line, batch), matrix = line - row * batch
#else
#define NUMBER_OF(matrix, row, column) (((matrix) * m + (row)) * n + (column))
#define LOCATE(sum)                                           \
  const i64 line = DIVIDE(sum, n), column = (sum) - line * n; \
  const i64 matrix = DIVIDE(line, m), row = line - matrix * m
#endif

FUNCTION NUMBER without_absent_terms(NUMBER total, i64 matrix, i64 row, i64 column, PARAMETERS) {
#ifdef HAS_TERM
  if (total == total) return total;
  total = 0;
  for (i64 t = 0; t < k; ++t) {
    if (HAS_TERM(matrix, row, t))
      total = fma(left(matrix, row, t, ARGUMENTS), right(matrix, t, column, ARGUMENTS), total);
  }
#endif
  return total;
}

#define FINISH(total)                             \
  epilogue(place(matrix, row, column, ARGUMENTS), \
           PUT(without_absent_terms(total, matrix, row, column, ARGUMENTS)) EPILOGUE_ARGUMENTS)
#define FINISH_PART(total)                                                \
  if (parts > 1) {                                                        \
    partials[part * batch * m * n + NUMBER_OF(matrix, row, column)] = total; \
  } else {                                                                \
    FINISH(total);                                                        \
  }
#define SUM_PARAMETERS \
  i64 first_group, i64 parts, i64 span, GLOBAL NUMBER* partials, PARAMETERS EPILOGUE_PARAMETERS
)";

constexpr std::string_view kStore = R"(
#define EPILOGUE_PARAMETERS , GLOBAL BITS* result
#define EPILOGUE_ARGUMENTS , result
FUNCTION void epilogue(i64 point, BITS element EPILOGUE_PARAMETERS) { result[point] = element; }
)";

constexpr std::string_view kTiled = R"(
#define OVER LESSER(GROUP_SIZE, MOST_SQUARES_OVER)
#define ROWS (GROUP_SIZE / OVER * SQUARE)
#define COLUMNS (OVER * SQUARE)
// The padding spreads a slab's terms over the memory banks, and keeps each aligned for vectors.
#define LEFT_STEP (ROWS + 4)
#define RIGHT_STEP (COLUMNS + 4)

KERNEL void run(SUM_PARAMETERS) {
  SHARED NUMBER lefts[SLAB * LEFT_STEP];
  SHARED NUMBER rights[SLAB * RIGHT_STEP];
  const i64 down = (m + ROWS - 1) / ROWS, over = (n + COLUMNS - 1) / COLUMNS;
  const i64 tile = quotient(GROUP, parts), part = GROUP - tile * parts;
  const i64 band = quotient(tile, over), first_column = (tile - band * over) * COLUMNS;
  const i64 matrix = quotient(band, down), first_row = (band - matrix * down) * ROWS;
  const i32 own_row = ITEM / OVER * SQUARE, own_column = ITEM % OVER * SQUARE;
  const i64 end = LESSER(k, (part + 1) * span);
  NUMBER totals[SQUARE * SQUARE];
#pragma unroll
  for (i32 e = 0; e < SQUARE * SQUARE; ++e) totals[e] = 0;
  for (i64 done = part * span; done < end; done += SLAB) {
#pragma unroll 4
    for (i32 e = 0; e < ROWS * SLAB / GROUP_SIZE; ++e) {
      const u32 at = e * GROUP_SIZE + ITEM;
      const i32 t = LEFT_ALONG_K ? at % SLAB : at / ROWS, r = LEFT_ALONG_K ? at / SLAB : at % ROWS;
      lefts[t * LEFT_STEP + r] = first_row + r < m && done + t < end
                                     ? left(matrix, first_row + r, done + t, ARGUMENTS) : 0;
    }
#pragma unroll 4
    for (i32 e = 0; e < COLUMNS * SLAB / GROUP_SIZE; ++e) {
      const u32 at = e * GROUP_SIZE + ITEM;
      const i32 t = RIGHT_ALONG_K ? at % SLAB : at / COLUMNS;
      const i32 c = RIGHT_ALONG_K ? at / SLAB : at % COLUMNS;
      rights[t * RIGHT_STEP + c] = first_column + c < n && done + t < end
                                       ? right(matrix, done + t, first_column + c, ARGUMENTS) : 0;
    }
    BARRIER;
    // Each slab has a sum of its own, which keeps long sums accurate.
    NUMBER block[SQUARE * SQUARE];
#pragma unroll
    for (i32 e = 0; e < SQUARE * SQUARE; ++e) block[e] = 0;
#pragma unroll 4
    for (i32 t = 0; t < SLAB; ++t) {
#pragma unroll
      for (i32 e = 0; e < SQUARE * SQUARE; ++e)
        block[e] = fma(lefts[t * LEFT_STEP + own_row + e / SQUARE],
                       rights[t * RIGHT_STEP + own_column + e % SQUARE], block[e]);
    }
#pragma unroll
    for (i32 e = 0; e < SQUARE * SQUARE; ++e) totals[e] += block[e];
    BARRIER;
  }
  // A copy, so that the totals can stay in registers although the epilogue is not unrolled.
  NUMBER sums[SQUARE * SQUARE];
#pragma unroll
  for (i32 e = 0; e < SQUARE * SQUARE; ++e) sums[e] = totals[e];
#pragma unroll 1
  for (i32 e = 0; e < SQUARE * SQUARE; ++e) {
    const i64 row = first_row + own_row + e / SQUARE;
    const i64 column = first_column + own_column + e % SQUARE;
    if (row < m && column < n) { FINISH_PART(sums[e]) }
  }
}
)";

constexpr std::string_view kDotsBegin = R"(
KERNEL void run(SUM_PARAMETERS) {
SHARED WIDE_BITS shared[GROUP_SIZE];
)";
constexpr std::string_view kDotsSum = R"(
const i64 first_sum = quotient(GROUP, parts), part = GROUP - first_sum * parts;
const i64 sum = first_sum * rows_in_group + slot;
const bool live = sum < batch * m * n;
const i64 end = live ? LESSER(k, (part + 1) * span) : 0;
LOCATE(sum);
NUMBER own = 0;
for (i64 t = part * span + lane; t < end;) {
  NUMBER block = 0;
  for (const i64 stop = LESSER(end, t + 64 * lanes); t < stop; t += lanes)
    block = fma(left(matrix, row, t, ARGUMENTS), right(matrix, t, column, ARGUMENTS), block);
  own += block;
}
WIDE_BITS total = WIDE_PUT(own);
)";
constexpr std::string_view kDotsEnd = R"(
if (live && lane == 0) { FINISH_PART(WIDE_GET(total)) }
}
)";

constexpr std::string_view kAddParts = R"(
KERNEL void run(SUM_PARAMETERS) {
  const i64 count = batch * m * n, sum = POSITION;
  if (sum >= count) return;
  NUMBER total = 0;
  for (i64 part = 0; part < parts; ++part) total += partials[part * count + sum];
  LOCATE(sum);
  FINISH(total);
}
)";

std::string dots_source(int type) {
  const TypeTraits& wide = traits(widened(type));
  return cat("#define WIDE_BITS ", wide.bits, "\n#define WIDE_GET get_", wide.name,
             "\n#define WIDE_PUT put_", wide.name, kDotsBegin, lanes_source(), kDotsSum,
             lane_reduction_source(LT_OP_REDUCE_SUM, widened(type), "total", "shared"), kDotsEnd);
}

/// The launches of one product.
class Multiplication {
 public:
  Multiplication(Device& device, const PrimitiveArgs& args, Product product)
      : device_(&device), args_(&args), p_(std::move(product)) {
    p_.parameters.divisor("batch", p_.batch);
    p_.parameters.divisor("m", p_.m);
    p_.parameters.divisor("n", p_.n);
    p_.parameters.number("k", p_.k);
    p_.parameters.define("BATCH_IS_INNER", p_.is_batch_inner ? 1 : 0);
    // The first group, the parts, the span, the partials, the lanes and the status take eight.
    if (const Epilogue* epilogue = args.epilogue) {
      const std::size_t count = 8 + p_.parameters.arguments().size() +
                                epilogue->fused.buffers.size() + epilogue->fused.numbers.size();
      is_fused_ = std::cmp_less_equal(count, device.hardware().most_arguments);
    }
  }

  bool run() && {
    if (std::min(p_.m, p_.n) < 2 * kSquare || p_.m * p_.n <= 16 * kSquare * kSquare) {
      run_dots();
    } else {
      run_tiles();
    }
    return is_fused_ || args_->epilogue == nullptr;
  }

  std::shared_ptr<Program> compile_tiled() const {
    Parameters parameters = p_.parameters;
    parameters.define("SQUARE", kSquare);
    parameters.define("MOST_SQUARES_OVER", kMostSquaresOver);
    parameters.define("SLAB", kSlab);
    parameters.define("LEFT_ALONG_K", p_.left_runs_along_k ? 1 : 0);
    parameters.define("RIGHT_ALONG_K", p_.right_runs_along_k ? 1 : 0);
    return compile(parameters, kTiled);
  }

 private:
  std::int64_t sums() const { return p_.batch * p_.m * p_.n; }

  std::shared_ptr<Program> compile(const Parameters& parameters, std::string_view kernel) const {
    return device_->compile(cat(element_macros(args_->type), parameters.macros(), p_.source,
                                is_fused_ ? args_->epilogue->fused.text : kStore, kSums, kernel));
  }

  void run_tiles() {
    const std::shared_ptr<Program> program = compile_tiled();
    const std::int64_t over = std::min<std::int64_t>(program->group_size, kMostSquaresOver);
    const std::int64_t tiles = p_.batch * divide_up(p_.m, program->group_size / over * kSquare) *
                               divide_up(p_.n, over * kSquare);
    const std::int64_t parts = std::max<std::int64_t>(
        1, std::min(2 * device_->hardware().compute_units / tiles, p_.k / kLeastTermsInPart));
    launch(*program, p_.parameters, tiles, parts, divide_up(p_.k, parts * kSlab) * kSlab);
  }

  void run_dots() {
    // The larger operand is the one whose loads matter.
    const bool along_k = p_.m > p_.n ? p_.left_runs_along_k : p_.right_runs_along_k;
    const bool across = !along_k || (p_.is_batch_inner && p_.batch > 1);
    const auto with_lanes = [&](std::int64_t lane_bits) {
      Parameters parameters = p_.parameters;
      parameters.number("lane_bits", lane_bits);
      parameters.number("across", across ? 1 : 0);
      return parameters;
    };
    const std::shared_ptr<Program> program = compile(with_lanes(0), dots_source(args_->type));
    const RowMapping mapping =
        map_rows(sums(), p_.k, across, program->group_size, device_->hardware().compute_units);
    launch(*program, with_lanes(mapping.lane_bits),
           divide_up(sums() << mapping.lane_bits, program->group_size), mapping.parts,
           mapping.span);
  }

  /// Runs `groups` for each part of the sums, which has `span` terms, and adds up the parts.
  void launch(const Program& program, const Parameters& parameters, std::int64_t groups,
              std::int64_t parts, std::int64_t span) const {
    const Scratch partials =
        parts == 1 ? Scratch()
                   : device_->allocate(parts * sums() * traits(widened(args_->type)).bytes);
    const auto arguments_with = [&](const Parameters& own) {
      Arguments arguments = {parts, span, partials.get()};
      arguments.insert(arguments.end(), own.arguments().begin(), own.arguments().end());
      if (is_fused_) {
        Scratch no_table;
        append_arguments(*device_, args_->epilogue->fused, *args_->launch, arguments, no_table);
      } else {
        arguments.emplace_back(args_->result());
      }
      return arguments;
    };
    device_->run(program, groups * parts, arguments_with(parameters));
    if (parts == 1) return;
    const std::shared_ptr<Program> adder = compile(p_.parameters, kAddParts);
    device_->run(*adder, divide_up(sums(), adder->group_size), arguments_with(p_.parameters));
  }

  Device* device_;
  const PrimitiveArgs* args_;
  Product p_;
  bool is_fused_ = false;
};

}  // namespace

bool multiply(Device& device, const PrimitiveArgs& args, Product product) {
  return Multiplication(device, args, std::move(product)).run();
}

int tiled_group_size(Device& device, int type, Product product) {
  const PrimitiveArgs plain{.type = type};
  return Multiplication(device, plain, std::move(product)).compile_tiled()->group_size;
}

void run_epilogue(Device& device, const PrimitiveArgs& args) {
  if (args.epilogue != nullptr) args.epilogue->apart.launch(device, *args.launch);
}

}  // namespace lt::gpu
