// A product whose right side is decoded from its planes as it is read. docs/drivers.md describes
// them.

#include "device/gpu/kernels/products/product.h"
#include "device/gpu/text.h"

namespace lt::gpu {
namespace {

constexpr std::string_view kElements = R"(
// Entry `index` of a row, in a plane that has `name_count` for each.
#define PLANE(name, index) READ(name, name##_offset + (panel * name##_count + (index)) * 16 + lane)

// The bits from `first` on of a column's code, which are a field of `width`.
#define FIELD(first, width)                                                           \
  (PLANE(codes, (column >> 5) * CODE_BITS + (first) + (four % (width))) >>            \
       (8 * ((i32)column & 3) + four / (width) * (width)) & ((1 << (width)) - 1))

FUNCTION f32 weight(i64 row, i64 column, PARAMETERS) {
  const i64 panel = row >> 4, lane = row & 15, own = DIVIDE(column, group_columns);
  const i32 four = (i32)column >> 2 & 7;
#if CODE_BITS == 4 || CODE_BITS == 8
  const i32 code = FIELD(0, CODE_BITS);
#else
  const i32 code = FIELD(0, 4) | FIELD(4, CODE_BITS - 4) << 4;
#endif
#if HAS_ZERO_POINTS
  const f32 level = (f32)code - (f32)PLANE(zero_points, own);
#else
  const f32 level = (f32)(code - (HAS_OFFSETS ? 0 : 1 << (CODE_BITS - 1)));
#endif
#if HAS_FACTORS
#define SCALED(name, factors) ((f32)PLANE(name, DIVIDE(own, groups_per_scale)) * (f32)PLANE(factors, own))
#else
#define SCALED(name, factors) ((f32)PLANE(name, own))
#endif
#if HAS_OFFSETS
  return level * SCALED(scales, scale_factors) + SCALED(offsets, offset_factors);
#else
  return level * SCALED(scales, scale_factors);
#endif
}

FUNCTION f32 left(i64 matrix, i64 row, i64 term, PARAMETERS) {
  return READ(x, x_offset + row * k + term);
}
FUNCTION f32 right(i64 matrix, i64 term, i64 column, PARAMETERS) {
  return TRANSPOSED ? weight(term, column, ARGUMENTS) : weight(column, term, ARGUMENTS);
}
FUNCTION i64 place(i64 matrix, i64 row, i64 column, PARAMETERS) { return row * n + column; }
)";

}  // namespace

void run_quantized_matmul(Device& device, const PrimitiveArgs& args) {
  const Operand& x = args.operands[0];
  // The rows of the matrix are what lies side by side.
  Product p{.batch = 1,
            .m = x.sizes[0],
            .n = args.result_sizes[1],
            .k = x.sizes[1],
            .left_runs_along_k = true,
            .right_runs_along_k = args.attribute("transposed") != 0,
            .source = std::string(kElements)};
  p.parameters.input("x", x.type, x.buffer);
  p.parameters.number("x_offset", x.offset);
  auto next = args.operands.begin();
  const auto add_plane = [&](std::string_view name) {
    const Operand& plane = *++next;
    p.parameters.input(name, plane.type, plane.buffer);
    p.parameters.number(cat(name, "_offset"), plane.offset);
    p.parameters.number(cat(name, "_count"),
                        product(std::span(plane.sizes).subspan(1, plane.sizes.size() - 2)));
  };
  const std::int64_t has_offsets = args.attribute("has_offsets");
  const std::int64_t has_factors = args.attribute("has_factors");
  add_plane("codes");
  add_plane("scales");
  if (args.attribute("has_zero_points") != 0) add_plane("zero_points");
  if (has_offsets != 0) add_plane("offsets");
  if (has_factors != 0) add_plane("scale_factors");
  if (has_factors != 0 && has_offsets != 0) add_plane("offset_factors");
  p.parameters.divisor("group_columns", args.attribute("group"));
  p.parameters.divisor("groups_per_scale", args.attribute("groups_per_scale"));
  p.parameters.define("CODE_BITS", args.attribute("bits"));
  p.parameters.define("HAS_ZERO_POINTS", args.attribute("has_zero_points"));
  p.parameters.define("HAS_OFFSETS", has_offsets);
  p.parameters.define("HAS_FACTORS", has_factors);
  p.parameters.define("TRANSPOSED", args.attribute("transposed"));
  if (!multiply(device, args, std::move(p))) run_epilogue(device, args);
}

}  // namespace lt::gpu
