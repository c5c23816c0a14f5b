#include "ops/expr.h"

#include <utility>

#include "runtime/view.h"

namespace lt::ops {
namespace {

std::vector<runtime::ValueRef> values_of(std::initializer_list<Expr> operands) {
  std::vector<runtime::ValueRef> values;
  values.reserve(operands.size());
  for (const Expr& operand : operands) values.push_back(operand.value());
  return values;
}

Expr filled(const Scalar& value, DType dtype, const Shape& shape, runtime::Provenance provenance) {
  if (const Dim& size = value.integer(); !size.is_constant()) {
    // A device may have no i64.
    const bool narrow = dtype != i64 && std::in_range<std::int32_t>(size.min()) &&
                        std::in_range<std::int32_t>(size.max());
    return Expr({Op::fill, {narrow ? i32 : i64, shape}, {}, size}, {}).to(dtype);
  }
  const std::int64_t bits = value.dtype() == f64 ? ir::bits_of(value.real(), dtype)
                                                 : ir::bits_of(value.integer().value(), dtype);
  return {{Op::fill, {dtype, shape}, {}, bits}, {}, provenance};
}

}  // namespace

Expr::Expr(ir::Operation operation, std::initializer_list<Expr> operands,
           runtime::Provenance provenance)
    : value_(std::make_shared<runtime::Value>(std::move(operation), values_of(operands),
                                              provenance)) {}

Expr Expr::of(const Tensor& tensor) { return Expr(runtime::View::of(tensor).read()); }

Expr Expr::widened(const Tensor& tensor) {
  const Expr elements = of(tensor);
  return elements.to(ir::arithmetic_type(elements.dtype()));
}

Expr Expr::literal(const Scalar& value, DType dtype, const Shape& shape) {
  return filled(value, dtype, shape, {});
}

Expr Expr::argument(const Scalar& value, DType dtype, const Shape& shape) {
  return filled(value, dtype, shape, {.from_caller = true});
}

Expr Expr::to(DType type) const {
  return type == dtype() ? *this : Expr({Op::cast, {type, {}}}, {*this});
}

Expr Expr::viewed(ir::Layout layout) const { return {view_operation(std::move(layout)), {*this}}; }

Expr Expr::reshaped(const Shape& sizes) const {
  return ir::same(sizes, shape()) ? *this : viewed(ir::row_major(sizes));
}

Expr Expr::transposed(std::int64_t a, std::int64_t b) const {
  return a == b ? *this : viewed(ir::transposed(ir::row_major(shape()), a, b));
}

Expr Expr::broadcast(const Shape& sizes) const {
  return ir::same(sizes, shape()) ? *this : viewed(broadcast_layout(ir::row_major(shape()), sizes));
}

Tensor Expr::tensor() const { return runtime::View::fresh(value_); }

Expr extreme(Op op, const Expr& x, const Expr& y) {
  // The primitive gives its second operand if either is NaN.
  const Expr chosen = apply(op, x, y);
  return is_floating(x.dtype()) ? select(apply(Op::ne, x, x), x, chosen) : chosen;
}

ir::Layout broadcast_layout(const ir::Layout& layout, const Shape& sizes) {
  ir::Layout result{sizes, std::vector<Dim>(sizes.size()), layout.offset};
  const std::size_t added = sizes.size() - layout.sizes.size();
  for (std::size_t i = 0; i < layout.sizes.size(); ++i) {
    const Dim& size = layout.sizes[i];
    // The factor is 0 for a size of 1 and 1 above; for a symbol, it is chosen at run time.
    result.strides[added + i] = ir::same(size, sizes[added + i])
                                    ? layout.strides[i]
                                    : layout.strides[i] * min(max(size - 1, 0), 1);
  }
  return result;
}

}  // namespace lt::ops
