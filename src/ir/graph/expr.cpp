#include "ir/graph/expr.h"

namespace lt::ir {

Expr::Expr(Operation operation, Operands operands)
    : Expr(Builder::current->add(std::move(operation), operands)) {}

Expr Expr::filled(Constant value, DType dtype, const Shape& shape) {
  return {{prim::fill, Fill{std::move(value)}, {dtype, shape}}, Operands()};
}

Expr Expr::to(DType type) const {
  return type == dtype() ? *this : Expr({prim::cast, {}, {type, {}}}, {*this});
}

Expr Expr::viewed(Layout layout) const { return {view_operation(std::move(layout)), {*this}}; }

Expr Expr::reshaped(const Shape& sizes) const {
  return same(sizes, shape()) ? *this : viewed(row_major(sizes));
}

Expr Expr::transposed(std::int64_t a, std::int64_t b) const {
  return a == b ? *this : viewed(ir::transposed(row_major(shape()), a, b));
}

Expr Expr::broadcast(const Shape& sizes) const {
  return same(sizes, shape()) ? *this : viewed(broadcast_layout(row_major(shape()), sizes));
}

std::vector<Expr> results_of(const Operation& operation, std::initializer_list<Expr> operands,
                             std::initializer_list<std::int64_t> costs) {
  const Expr producer(operation, operands);
  std::vector<const TensorType*> types;
  for (const Expr& operand : operands) types.push_back(&operand.type());
  std::vector<Expr> results;
  for (TensorType& type : operation.op->result_types(operation, types)) {
    const std::int64_t index = std::ssize(results);
    const Result which{index, costs.size() == 0 ? 0 : costs.begin()[index]};
    results.push_back({{prim::result, which, std::move(type)}, {producer}});
  }
  return results;
}

}  // namespace lt::ir
