#include <lt/ops/nn.h>

#include <cmath>
#include <limits>

#include "ir/primitives/indexing.h"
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

/// The [batch, 2] counts of queries and keys. `examples` are the sizes before the heads.
Expr lengths_of(const AttentionOptions& options, const Shape& examples, const Dim& queries,
                const Dim& keys) {
  const Shape shape = {ir::product(examples), 2};
  const auto column = [&](const std::optional<Tensor>& given, const Dim& all) {
    const Expr most = Expr::literal(0, i64, examples).like(all);
    Expr lengths = most;
    if (given) {
      if (given->dtype() != i64 && given->dtype() != i32)
        fail(ErrorKind::type, "the lengths must be i64 or i32, but got " + describe(*given));
      if (given->rank() > std::ssize(examples))
        fail(ErrorKind::shape, "the lengths must have the dimensions before the heads, " +
                                   to_string(examples) + ", but got " + describe(*given));
      ops::require_broadcasts(given->shape(), examples);
      lengths = expr_of(*given).to(i64).broadcast(examples);
      lengths = expect(lengths, (most.like(0) <= lengths) & (lengths <= most),
                       ir::DataCheck::Kind::length);
    }
    return lengths.reshaped({shape[0], 1}).broadcast(shape);
  };
  const Expr which = ir::coordinate(shape, 1);
  return select(which == which.like(0), column(options.query_lengths, queries),
                column(options.key_lengths, keys));
}

ir::Causality causality_of(const AttentionOptions& options) {
  if (options.window && !options.causal) fail(ErrorKind::argument, "a window needs `causal`");
  if (options.window && *options.window < 1)
    fail(ErrorKind::value,
         "the window must be at least 1, but got " + std::to_string(*options.window));
  if (!options.causal) return ir::Causality::none;
  return options.causal == Causal::top_left ? ir::Causality::top_left : ir::Causality::bottom_right;
}

Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value,
              const AttentionOptions& options, bool enable_gqa) {
  ops::require_real(query);
  const ir::Causality causal = causality_of(options);
  const std::optional<Real>& scale = options.scale;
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
  std::vector operands = {q, k, v};
  if (options.mask) {
    Shape scores = shape;
    scores.insert(scores.end(), {queries, keys});
    ops::require_broadcasts(options.mask->shape(), scores);
    operands.push_back(as_operand(additive(*options.mask, query), shape, queries, keys));
  }
  const ir::Constant scaling = ops::attribute_for(q, factor);
  ir::Operation operation(prim::attention, ir::Attention{scaling, causal});
  if (options.key_lengths || options.query_lengths || options.window) {
    Shape examples = shape;
    if (!examples.empty()) examples.pop_back();
    operands.push_back(lengths_of(options, examples, queries, keys));
    operation = {prim::bounded_attention,
                 ir::BoundedAttention{scaling, causal, options.window.value_or(0)}};
  }
  const Expr result(std::move(operation), operands);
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
  ops::require_same_type(query, key);
  ops::require_same_type(query, value);
  const auto causal = is_causal ? std::optional(Causal::top_left) : std::nullopt;
  return attend(query, key, value, {attn_mask, causal, scale}, enable_gqa);
}

Tensor causal_attention(const Input& query, const Tensor& key, const Tensor& value, Causal causal,
                        const std::optional<Tensor>& attn_mask, std::optional<Real> scale,
                        Flag enable_gqa) {
  const ops::OpScope scope("causal_attention", query);
  ops::require_same_type(query, key);
  ops::require_same_type(query, value);
  return attend(query, key, value, {attn_mask, causal, scale}, enable_gqa);
}

Tensor attention(const Input& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options) {
  const ops::OpScope scope("attention", query);
  for (const Tensor& x : {key, value}) {
    if (query.dtype() != f32 || !is_half(x.dtype())) ops::require_same_type(query, x);
  }
  const bool grouped = query.rank() > 2 && std::max(key.rank(), value.rank()) > 2;
  return attend(query, key, value, options, grouped);
}

}  // namespace lt
