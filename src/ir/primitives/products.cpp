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

/// [batch, heads, queries, keys]
Expr attention_weights(const Operation& operation, Operands in) {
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
  return select(sees_nothing, scores.like(0), apply(prim::softmax, finite));
}

std::optional<Expr> define_attention(const Operation& operation, Operands in) {
  return apply(prim::matmul, attention_weights(operation, in), with_heads(in[2], in[0].shape()[1]))
      .transposed(1, 2);
}

TensorType bounded_attention_rule(const Operation& operation, OperandTypes operands) {
  ensure(!operands.empty(), "attention has no operands");
  TensorType result = attention_rule(operation, operands.first(operands.size() - 1));
  ensure(same(*operands.back(), {i64, {result.shape[0], 2}}), "attention's lengths do not fit");
  return result;
}

std::optional<Expr> define_bounded_attention(const Operation& operation, Operands in) {
  const auto& [scale, causal, window] = operation.as<BoundedAttention>();
  constexpr int kQueries = 0;
  constexpr int kKeys = 1;
  const auto length = [&](int which, const Shape& shape) {
    return in.back().viewed({shape, {2, 0, 0, 0}, which});
  };
  const auto lead = [&](const Shape& shape) {
    return causal == Causality::bottom_right ? length(kKeys, shape) - length(kQueries, shape)
                                             : Expr::literal(0, i64, shape);
  };
  // Padding, and keys that no query sees, may hold a NaN, which a weight of 0 would not hide.
  const auto cleared = [&](const Expr& x, int which) {
    const Shape& shape = x.shape();
    const Expr token = coordinate(shape, 2);
    Expr is_used = token < length(which, shape);
    if (which == kKeys && causal != Causality::none) {
      is_used = is_used & (token < length(kQueries, shape) + lead(shape));
      if (window > 0) is_used = is_used & (lead(shape) - token < token.like(window));
    }
    return select(is_used, x, x.like(0));
  };
  const Shape scores = {in[0].shape()[0], in[0].shape()[1], in[0].shape()[2], in[1].shape()[2]};
  const bool has_mask = in.size() == 5;
  const Shape shape = has_mask ? scores : Shape{scores[0], 1, scores[2], scores[3]};
  const Expr query = coordinate(shape, 2);
  const Expr key = coordinate(shape, 3);
  Expr sees = (query < length(kQueries, shape)) & (key < length(kKeys, shape));
  if (causal != Causality::none) {
    const Expr last = query + lead(shape);
    sees = sees & (key <= last);
    if (window > 0) sees = sees & (last - key < key.like(window));
  }
  const Expr added = has_mask ? in[3] : Expr::literal(0, in[0].dtype(), shape);
  const Expr mask = select(sees, added, -infinity_like(added)).broadcast(scores);
  return Expr({prim::attention, Attention{scale}},
              {cleared(in[0], kQueries), cleared(in[1], kKeys), cleared(in[2], kKeys), mask});
}

TensorType attention_gradient_rule(const Operation& operation, OperandTypes operands) {
  ensure(!operands.empty() &&
             same(attention_rule(operation, operands.first(operands.size() - 1)), *operands.back()),
         "a cotangent does not fit attention's result");
  Dim count = 0;
  for (const TensorType* operand : operands.first(3)) count = count + product(operand->shape);
  return {operands[0]->dtype, {count}};
}

std::optional<Expr> define_attention_gradient(const Operation& operation, Operands in) {
  const Dim& heads = in[0].shape()[1];
  const Expr weights = attention_weights(operation, in.first(in.size() - 1));
  const Expr g = in.back().transposed(1, 2);
  const Expr of_weights = apply(prim::matmul, g, with_heads(in[2], heads).matrix_transposed());
  const Expr mean = (weights * of_weights).reduced(prim::reduce_sum).broadcast(weights.shape());
  const Expr of_scores =
      weights * ((of_weights - mean) * weights.like(operation.as<Attention>().scale));
  const auto summed_over_sharers = [&](const Expr& x) {
    const Dim& shared = in[1].shape()[1];
    if (same(shared, heads)) return x;
    const Shape& all = x.shape();
    return reduced(prim::reduce_sum, x.reshaped({all[0], shared, heads / shared, all[2], all[3]}),
                   std::array{Dim(2)})
        .reshaped({all[0], shared, all[2], all[3]});
  };
  Expr all({prim::uninitialized, {}, operation.type}, Operands());
  Dim offset = 0;
  for (const Expr& part :
       {apply(prim::matmul, of_scores, with_heads(in[1], heads)),
        summed_over_sharers(apply(prim::matmul, of_scores.matrix_transposed(), in[0])),
        summed_over_sharers(apply(prim::matmul, weights.matrix_transposed(), g))}) {
    const Expr stored = part.transposed(1, 2);
    all = Expr({prim::write, Strides{row_major(stored.shape()).strides, offset}}, {all, stored});
    offset = offset + product(part.shape());
  }
  return all;
}

double attention_flops(OperandSizes sizes, double /*results*/) {
  const std::vector<double>& query = sizes[0];
  const std::vector<double>& value = sizes[2];
  return 2 * query[0] * query[1] * query[2] * value[2] * (query[3] + value[3]);
}

/// Five products in the place of two.
double attention_gradient_flops(OperandSizes sizes, double results) {
  return 2.5 * attention_flops(sizes, results);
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

constexpr Primitive bounded_attention{.name = "bounded_attention",
                                      .kind = OpKind::composite,
                                      .shape_rule = bounded_attention_rule,
                                      .definition = define_bounded_attention,
                                      .flops = attention_flops};

constexpr Primitive attention_gradient{.name = "attention_gradient",
                                       .kind = OpKind::composite,
                                       .shape_rule = attention_gradient_rule,
                                       .definition = define_attention_gradient,
                                       .flops = attention_gradient_flops};

}  // namespace lt::prim
