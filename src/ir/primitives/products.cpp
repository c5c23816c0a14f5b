#include "ir/primitives/products.h"

#include "ir/primitives/indexing.h"
#include "ir/primitives/nn/normalization.h"
#include "ir/primitives/rules.h"

namespace lt::ir {

Expr matmul_by_reduction(const Expr& a, const Expr& b) {
  auto [left, right] = product_terms(a.shape(), b.shape());
  const Expr sums = (a.viewed(left) * b.viewed(right)).reduced(prim::reduce_sum);
  left.sizes.pop_back();
  return sums.reshaped(left.sizes);
}

namespace {

TensorType matmul_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == 2 && is_real(operands[0]->dtype), "a matmul has two real operands");
  TensorType result = *operands[0];
  const std::size_t rank = result.shape.size();
  ensure(rank >= 2 && operands[1]->shape.size() == rank, "a matmul's operands differ in rank");
  TensorType right = result;
  right.shape[rank - 2] = result.shape.back();
  right.shape.back() = result.shape.back() = operands[1]->shape.back();
  ensure(same(right, *operands[1]), "a matmul's operands do not fit");
  return result;
}

std::optional<Expr> define_matmul(const Operation& /*operation*/, Operands in) {
  return matmul_by_reduction(in[0], in[1]);
}

double matmul_flops(OperandSizes sizes, double results) { return 2 * results * sizes[0].back(); }

TensorType attention_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == 3 || operands.size() == 4, "attention has three or four operands");
  const DType dtype = operands[0]->dtype;
  for (const TensorType* operand : operands) {
    ensure(is_real(dtype) && operand->dtype == dtype && operand->shape.size() == 4,
           "attention takes real operands of rank 4");
  }
  const Shape& query = operands[0]->shape;
  const Shape& value = operands[2]->shape;
  ensure(same(query[0], value[0]) &&
             same(operands[1]->shape, Shape{query[0], value[1], value[2], query[3]}) &&
             (operands.size() == 3 ||
              same(operands[3]->shape, Shape{query[0], query[1], query[2], value[2]})),
         "attention's operands do not fit");
  return {dtype, {query[0], query[2], query[1], value[3]}};
}

/// Keys or values with a head for each of the query's.
Expr with_heads(const Expr& x, const Dim& heads) {
  Shape shape = x.shape();
  if (same(shape[1], heads)) return x;
  Layout repeated = row_major(shape);
  repeated.sizes.insert(repeated.sizes.begin() + 2, heads / shape[1]);
  repeated.strides.insert(repeated.strides.begin() + 2, 0);
  shape[1] = heads;
  return x.viewed(std::move(repeated)).reshaped(shape);
}

std::optional<Expr> define_attention(const Operation& operation, Operands in) {
  const auto& [scale, causal] = operation.as<Attention>();
  const Dim& heads = in[0].shape()[1];
  Expr scores = apply(prim::matmul, in[0], with_heads(in[1], heads).matrix_transposed());
  scores = scores * scores.like(scale);
  if (in.size() == 4) scores = scores + in[3];
  const Shape shape = scores.shape();
  const Expr hidden = scores.like(-std::numeric_limits<double>::infinity());
  if (causal != Causality::none) {
    const Expr query = coordinate(shape, 2);
    const Dim lead = causal == Causality::bottom_right ? shape[3] - shape[2] : 0;
    scores = select(coordinate(shape, 3) <= query + query.like(lead), scores, hidden);
  }
  const Expr sees_nothing = scores.reduced(prim::reduce_max).broadcast(shape) == hidden;
  // The softmax of such a row would be NaN, and so would its gradient even if nothing read it.
  const Expr finite = select(sees_nothing, scores.like(0), scores);
  const Expr weights = select(sees_nothing, scores.like(0), apply(prim::softmax, finite));
  return apply(prim::matmul, weights, with_heads(in[2], heads)).transposed(1, 2);
}

double attention_flops(OperandSizes sizes, double /*results*/) {
  const std::vector<double>& query = sizes[0];
  const std::vector<double>& value = sizes[2];
  return 2 * query[0] * query[1] * query[2] * value[2] * (query[3] + value[3]);
}

}  // namespace
}  // namespace lt::ir

namespace lt::prim {

using namespace ir;

constexpr Primitive matmul{.name = "matmul",
                           .kind = OpKind::large,
                           .shape_rule = matmul_rule,
                           .definition = define_matmul,
                           .flops = matmul_flops};

constexpr Primitive attention{.name = "attention",
                              .kind = OpKind::large,
                              .shape_rule = attention_rule,
                              .definition = define_attention,
                              .flops = attention_flops};

}  // namespace lt::prim
