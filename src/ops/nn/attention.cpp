#include <lt/ops/nn.h>

#include <cmath>
#include <limits>

#include "ir/primitives/products.h"
#include "ops/arguments.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::Relation;
using ops::to_tensor;
using ops::widened;

namespace {

/// All but the last two sizes, of which the last is the number of heads.
Shape leading(const Tensor& tensor) {
  return std::vector<Dim>(tensor.shape().begin(), tensor.shape().end() - 2);
}

/// The primitive's [batch, heads, rows, columns] for an operand that broadcasts to `outer`.
Expr as_operand(const Expr& x, Shape outer, const Dim& rows, const Dim& columns) {
  const Dim heads = outer.empty() ? 1 : outer.back();
  const Dim batch = outer.empty() ? 1 : ir::product(std::span(outer).first(outer.size() - 1));
  outer.insert(outer.end(), {rows, columns});
  return x.broadcast(outer).reshaped({batch, heads, rows, columns});
}

/// A query, key or value, whose own last sizes have been required to be `rows` and `columns`.
Expr as_operand(const Tensor& tensor, const Shape& outer, const Dim& rows, const Dim& columns) {
  Shape shape = leading(tensor);
  shape.insert(shape.end(), {rows, columns});
  return as_operand(widened(tensor).reshaped(shape), outer, rows, columns);
}

/// What to add to the scores, no larger than the mask's storage even if it was expanded.
Expr additive(const Tensor& mask, const Tensor& query) {
  if (mask.dtype() != boolean && mask.dtype() != f32) ops::require_same_type(query, mask);
  ir::Layout compact = ops::View::of(mask).layout;
  for (std::size_t i = 0; i < compact.sizes.size(); ++i) {
    if (ir::same(compact.strides[i], 0) && ir::same(min(ir::product(compact.sizes), 1), 1))
      compact.sizes[i] = 1;
  }
  const Expr values = expr_of(ops::View::of(mask).with(std::move(compact)));
  const DType type = arithmetic_type(query.dtype());
  if (values.dtype() != boolean) return values.to(type);
  return select(values, Expr::literal(0, type, values.shape()),
                Expr::literal(-std::numeric_limits<double>::infinity(), type, values.shape()));
}

/// The leading sizes of the queries and of the keys, which differ in their heads if those are
/// shared.
std::pair<Shape, Shape> leading_sizes(const Tensor& query, const Tensor& key, const Tensor& value,
                                      bool grouped) {
  Shape shared = ops::broadcast_shape(leading(key), leading(value));
  if (!grouped) {
    const Shape all = ops::broadcast_shape(leading(query), shared);
    return {all, all};
  }
  const auto got = [&] { return describe(query) + " and " + describe(key); };
  if (query.rank() < 3 || shared.empty())
    fail(ErrorKind::shape, "grouped attention needs a dimension of heads, but got " + got());
  const Dim key_heads = std::exchange(shared.back(), 1);
  constexpr std::string_view kDivides = "the key's heads must divide the query's";
  ops::require({Relation::at_most, 1, key_heads, kDivides}, got);
  ops::require({Relation::equal, query.dim(-3) % key_heads, 0, kDivides}, got);
  const Shape all = ops::broadcast_shape(leading(query), shared);
  shared = all;
  shared.back() = key_heads;
  return {all, shared};
}

Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value,
              const std::optional<Tensor>& attn_mask, ir::Causality causal,
              std::optional<Real> scale, bool enable_gqa) {
  ops::require_real(query);
  ops::require_same_type(query, key);
  ops::require_same_type(query, value);
  const auto got = [&] {
    return describe(query) + ", " + describe(key) + " and " + describe(value);
  };
  if (query.rank() < 2 || key.rank() < 2 || value.rank() < 2) {
    fail(ErrorKind::shape,
         "the query, key and value must have two dimensions or more, but got " + got());
  }
  const Dim queries = query.dim(-2);
  const Dim keys = key.dim(-2);
  const Dim width = query.dim(-1);
  ops::require({Relation::equal, width, key.dim(-1), "the query and the key must have one width"},
               got);
  ops::require({Relation::equal, keys, value.dim(-2), "there must be a value for each key"}, got);
  auto [shape, key_outer] = leading_sizes(query, key, value, enable_gqa);

  Expr q = as_operand(query, shape, queries, width);
  const Expr k = as_operand(key, key_outer, keys, width);
  const Expr v = as_operand(value, key_outer, keys, value.dim(-1));
  double factor = scale ? scale->value() : 1;
  if (!scale && width.is_constant()) factor /= std::sqrt(std::max<double>(width.value(), 1));
  if (!scale && !width.is_constant()) q = q / apply(prim::sqrt, q.like(width));
  const ir::Operation attention(prim::attention,
                                ir::Attention{ops::attribute_for(q, factor), causal});
  const auto masked = [&](const Tensor& mask, const Shape& outer) {
    Shape scores = outer;
    scores.insert(scores.end(), {queries, keys});
    ops::require_broadcasts(mask.shape(), scores);
    return Expr(attention, {q, k, v, as_operand(additive(mask, query), outer, queries, keys)});
  };
  const Expr result = attn_mask ? masked(*attn_mask, shape) : Expr(attention, {q, k, v});
  // The primitive puts a token's heads side by side, as the next layer will want them. Its
  // transposition cancels this one.
  shape.insert(shape.end(), {queries, value.dim(-1)});
  return to_tensor(result.transposed(1, 2).reshaped(shape), query.dtype());
}

}  // namespace

Tensor scaled_dot_product_attention(const Input& query, const Tensor& key, const Tensor& value,
                                    const std::optional<Tensor>& attn_mask, Flag is_causal,
                                    std::optional<Real> scale, Flag enable_gqa) {
  const ops::OpScope scope("scaled_dot_product_attention", query);
  return attend(query, key, value, attn_mask,
                is_causal ? ir::Causality::top_left : ir::Causality::none, scale, enable_gqa);
}

Tensor causal_attention(const Input& query, const Tensor& key, const Tensor& value, Causal causal,
                        const std::optional<Tensor>& attn_mask, std::optional<Real> scale,
                        Flag enable_gqa) {
  const ops::OpScope scope("causal_attention", query);
  return attend(query, key, value, attn_mask,
                causal == Causal::top_left ? ir::Causality::top_left : ir::Causality::bottom_right,
                scale, enable_gqa);
}

}  // namespace lt
