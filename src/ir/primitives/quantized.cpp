#include "ir/primitives/quantized.h"

#include "ir/primitives/indexing.h"
#include "ir/primitives/products.h"
#include "ir/primitives/rearrangement.h"
#include "ir/primitives/rules.h"

namespace lt::ir {
namespace {

Dim parts_of(const Dim& size, std::int64_t part) { return (size + (part - 1)) / part; }

/// The bits of a code from `first` on, which also is the first of the field's words.
struct CodeField {
  std::int64_t first, width;
};

std::vector<CodeField> fields_of(std::int64_t bits) {
  if (bits == 4 || bits == 8) return {{0, bits}};
  return {{0, 4}, {4, bits - 4}};
}

Expr masked(const Expr& x, std::int64_t width) { return x & x.like((1 << width) - 1); }

/// The `i32` codes, as [panels, lanes, padded columns], of a plane with any number of lanes.
Expr codes_of(const Expr& plane, std::int64_t bits) {
  const Dim& panels = plane.shape()[0];
  const Dim& chunks = plane.shape()[1];
  const Dim& lanes = plane.shape()[3];
  std::optional<Expr> codes;
  for (const auto [first, width] : fields_of(bits)) {
    const Shape shape = {panels, lanes, chunks, 8 / width, width, 4};
    const Expr words =
        plane.viewed({shape, {chunks * bits * lanes, 1, lanes * bits, 0, lanes, 0}, lanes * first});
    const Expr shift = coordinate(shape, 3).to(i32) * words.like(width) +
                       coordinate(shape, 5).to(i32) * words.like(8);
    const Expr field = masked(apply(prim::shr, words, shift), width)
                           .reshaped({panels, lanes, chunks * kChunkColumns});
    codes = codes ? *codes | apply(prim::shl, field, field.like(first)) : field;
  }
  return codes.value_or(plane);
}

/// From [panels, lanes, count] to the first `length` of its entries, each repeated so many times.
Expr repeated(const Expr& x, std::int64_t times, const Dim& length) {
  Layout layout = row_major(x.shape());
  layout.sizes.emplace_back(times);
  layout.strides.emplace_back(0);
  return narrowed(x.viewed(layout).reshaped({x.shape()[0], x.shape()[1], x.shape()[2] * times}), 2,
                  0, length);
}

/// [panels * lanes, columns], from planes with any number of lanes.
Expr elements_of(Operands planes, const QuantizedFormat& format) {
  const QuantizedFormat::Places places = format.places();
  const auto numbers = [&](int place) { return planes[place].matrix_transposed().to(f32); };
  const auto by_column = [&](const Expr& x) { return repeated(x, format.group, format.columns); };
  const auto scaled = [&](int place, int factors) {
    if (factors < 0) return by_column(numbers(place));
    const Expr each = numbers(factors);
    return by_column(repeated(numbers(place), format.groups_per_scale, each.shape()[2]) * each);
  };
  const Expr codes = narrowed(codes_of(planes[0], format.bits), 2, 0, format.columns).to(f32);
  const Expr zero = format.has_zero_points
                        ? by_column(numbers(places.zero_points))
                        : codes.like(format.has_offsets ? 0 : 1 << (format.bits - 1));
  Expr elements = (codes - zero) * scaled(1, places.scale_factors);
  if (format.has_offsets) elements = elements + scaled(places.offsets, places.offset_factors);
  return elements.reshaped({codes.shape()[0] * codes.shape()[1], format.columns});
}

TensorType quantized_matmul_rule(const Operation& operation, OperandTypes operands) {
  const auto& format = operation.as<QuantizedFormat>();
  ensure(std::ssize(operands) == 1 + format.places().count && operands[0]->shape.size() == 2 &&
             same(*operands[0],
                  {f32, {operands[0]->shape[0], format.transposed ? format.rows : format.columns}}),
         "a quantised product's operands do not fit its format");
  return {f32, {operands[0]->shape[0], format.transposed ? format.columns : format.rows}};
}

std::optional<Expr> define_quantized_matmul(const Operation& operation, Operands in) {
  const auto& format = operation.as<QuantizedFormat>();
  const Expr matrix = dequantized(in.subspan(1), format);
  return apply(prim::matmul, in[0], format.transposed ? matrix : matrix.matrix_transposed());
}

Expr padded_to(const Expr& x, std::int64_t axis, const Dim& length) {
  return same(x.shape()[axis], length) ? x : padded(x, axis, 0, length, 0);
}

}  // namespace

Expr pack_codes(const Expr& codes, std::int64_t bits) {
  const Dim panels = parts_of(codes.shape()[0], kPanelRows);
  const Dim chunks = parts_of(codes.shape()[1], kChunkColumns);
  const Dim row = chunks * kChunkColumns;
  const Expr whole = padded_to(padded_to(codes, 0, panels * kPanelRows), 1, row);
  // The words are made in the order of the codes, so that only they have to be transposed.
  Expr words({prim::uninitialized, {}, {i32, {panels, chunks, bits, kPanelRows}}}, Operands());
  for (const auto [first, width] : fields_of(bits)) {
    const Shape shape = {panels, kPanelRows, chunks, width};
    Expr word = Expr::literal(0, i32, shape);
    for (std::int64_t shift = 0; shift < 32; shift += width) {
      const std::int64_t column = (shift % 8 * 4) + (shift / 8);
      const Expr code =
          whole.viewed({shape, {row * kPanelRows, row, kChunkColumns, 4}, column}).to(i32);
      word = word | apply(prim::shl, masked(apply(prim::shr, code, code.like(first)), width),
                          code.like(shift));
    }
    words = with_part(words, 2, first, with_axis_moved(word, 1, 3));
  }
  return words;
}

Expr pack_numbers(const Expr& numbers) {
  const Dim panels = parts_of(numbers.shape()[0], kPanelRows);
  return padded_to(numbers, 0, panels * kPanelRows)
      .reshaped({panels, kPanelRows, numbers.shape()[1]})
      .matrix_transposed();
}

Expr unpack_codes(const Expr& plane, const QuantizedFormat& format) {
  const Expr codes = codes_of(plane, format.bits).to(u8);
  return codes.viewed({{format.rows, format.columns}, {codes.shape()[2], 1}, 0});
}

Expr unpack_numbers(const Expr& plane, std::int64_t rows) {
  return plane.matrix_transposed().viewed({{rows, plane.shape()[1]}, {plane.shape()[1], 1}, 0});
}

std::vector<Expr> quantized(const Expr& matrix, const QuantizedFormat& format) {
  const Dim groups = parts_of(format.columns, format.group);
  const Shape shape = {format.rows, groups, format.group};
  const Expr x = padded_to(matrix, 1, groups * format.group).reshaped(shape);
  const Expr zeros = Expr::literal(0, f32, {format.rows, groups, 1});
  // A NaN is the second operand, and so stays.
  const Expr above = apply(prim::max, zeros, x.reduced(prim::reduce_max));
  const Expr below = apply(prim::max, zeros, -x.reduced(prim::reduce_min));
  const auto over = [](const Expr& y, int steps) { return y * y.like(1.0 / steps); };
  const int half = 1 << (format.bits - 1);
  // There is one code more below the middle than above it. A negative scale gives that to the
  // positive side.
  const Expr wider = apply(prim::max, below, above);
  const Expr size =
      apply(prim::max, over(apply(prim::min, below, above), half - 1), over(wider, half));
  const Expr exact = format.has_zero_points
                         ? over(above, (2 * half) - 1) + over(below, (2 * half) - 1)
                         : select(below < above, -size, size);
  // Rounded away from 0, so that nothing is clipped.
  const Expr scales = (exact * exact.like(1 + 0x1p-8)).to(bf16);
  const Expr divisor = select(scales.to(f32) == zeros, zeros.like(1), scales.to(f32));
  const auto as_code = [&](const Expr& y) {
    return apply(prim::min, apply(prim::max, y, y.like(0)), y.like((2 * half) - 1));
  };
  const Expr zero =
      format.has_zero_points ? as_code(apply(prim::round, below / divisor)) : zeros.like(half);
  const Expr codes =
      as_code(apply(prim::round, x / divisor.broadcast(shape)) + zero.broadcast(shape))
          .to(i32)
          .to(u8);
  std::vector planes = {
      pack_codes(codes.viewed({matrix.shape(), {groups * format.group, 1}, 0}), format.bits),
      pack_numbers(scales.reshaped({format.rows, groups}))};
  if (format.has_zero_points)
    planes.push_back(pack_numbers(zero.to(i32).to(u8).reshaped({format.rows, groups})));
  return planes;
}

Expr dequantized(Operands planes, const QuantizedFormat& format) {
  return narrowed(elements_of(planes, format), 0, 0, format.rows);
}

Expr dequantized_rows(Operands planes, const QuantizedFormat& format, const Expr& indices) {
  const Expr row = checked(indices, format.rows);
  const Expr panel = row / row.like(kPanelRows);
  std::vector<Expr> picked;  // Each row becomes a panel of one lane.
  for (const Expr& plane : planes) {
    Shape shape = plane.shape();
    shape.front() = indices.shape()[0];
    shape.back() = 1;
    const Shape grid = {shape[0], product(std::span(shape).subspan(1))};
    const Expr first = row + panel * panel.like((grid[1] - 1) * kPanelRows);
    const Expr step = iota(grid[1]);
    const Expr positions = spread(first, grid, 0) + spread(step * step.like(kPanelRows), grid, 1);
    picked.push_back(
        looked_up(prim::unchecked_gather, flat(plane), 0, flat(positions)).reshaped(shape));
  }
  return elements_of(picked, format);
}

}  // namespace lt::ir

namespace lt::prim {

using namespace ir;

constexpr Primitive quantized_matmul{
    .name = "quantized_matmul",
    .kind = OpKind::composite,
    .shape_rule = quantized_matmul_rule,
    .definition = define_quantized_matmul,
    .operand_layout = OperandLayout::dense,
    .flops = [](OperandSizes sizes, double results) { return matmul.flops(sizes, results); }};

}  // namespace lt::prim
