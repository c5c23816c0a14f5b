// Reductions, running reductions, norms and pools.

#include <array>

#include "autodiff/rules.h"
#include "ir/primitives/differentiation.h"
#include "ir/primitives/indexing.h"
#include "ir/primitives/nn/normalization.h"
#include "ir/primitives/nn/pooling.h"
#include "ir/primitives/selection.h"

namespace lt::autodiff {
namespace {

/// A value of the result's shape, at the shape of the operand.
Expr over_operand(const Node& node, const Expr& x) { return x.broadcast(node[0].shape()); }

Expr reversed(const Expr& x) { return {{prim::reverse, ir::Reverse{{x.rank() - 1}}}, {x}}; }
Expr running(const Expr& x, bool multiply = false) {
  return {{prim::cumulative, ir::Cumulative{multiply}}, {x}};
}
/// For each element, the sum of it and all after it.
Expr remaining_sums(const Expr& x) { return reversed(running(reversed(x))); }
Expr row_means(const Expr& x) {
  const Expr sums = x.reduced(prim::reduce_sum);
  return (sums / sums.like(x.shape().back())).broadcast(x.shape());
}

void sum(const Node& node) { node.add(0, over_operand(node, node.cotangent())); }

void product(const Node& node) {
  const Expr& x = node[0];
  const Expr others =
      other_factors(x, over_operand(node, nonzero_or_one(x).reduced(prim::reduce_prod)),
                    row_sums(is_zero(x).to(x.dtype())));
  node.add(0, over_operand(node, node.cotangent()) * others);
}

/// Equal extremes share the cotangent.
void extreme(const Node& node) {
  const Expr wins = (node[0] == over_operand(node, node.result())).to(node[0].dtype());
  node.add(0, over_operand(node, node.cotangent() / wins.reduced(prim::reduce_sum)) * wins);
}

void first_extreme(const Node& node) {
  const Expr& x = node[0];
  const Expr position = ir::coordinate(x.shape(), x.rank() - 1);
  const Expr wins = (x == over_operand(node, node.result())) | apply(prim::ne, x, x);
  const Expr first =
      select(wins, position, position.like(x.shape().back())).reduced(prim::reduce_min);
  node.add(
      0, zero_unless(position == over_operand(node, first), over_operand(node, node.cotangent())));
}

void cumulative(const Node& node) {
  const Expr& g = node.cotangent();
  if (!node.as<ir::Cumulative>().multiply) return node.add(0, remaining_sums(g));
  // Before a row's first zero, dividing takes an element out of the products. At that zero they are
  // made without it, and after it nothing counts.
  const Expr& x = node[0];
  const Expr zeros = running(is_zero(x).to(x.dtype()));
  const Expr is_first_zero = is_zero(x) & (zeros == x.like(1));
  const Expr at_zero =
      remaining_sums(g * running(select(is_first_zero, x.like(1), x), /*multiply=*/true));
  const Expr before = remaining_sums(g * node.result()) / nonzero_or_one(x);
  node.add(0, select(is_zero(zeros), before, zero_unless(is_first_zero, at_zero)));
}

/// The sum over j >= i of g[j] * e^(x[i] - result[j]), in logarithms, with each sign apart.
void running_logsumexp(const Node& node) {
  const auto part = [&](const Expr& g) {
    const Expr counts = g.like(0) < g;
    const Expr logarithms = select(
        counts, apply(prim::log, select(counts, g, g.like(1))) - node.result(), -infinity_like(g));
    return apply(prim::exp,
                 node[0] + reversed(apply(prim::running_logsumexp, reversed(logarithms))));
  };
  node.add(0, part(node.cotangent()) - part(-node.cotangent()));
}

void softmax(const Node& node) {
  const Expr& g = node.cotangent();
  node.add(0, node.result() * (g - row_sums(g * node.result())));
}

void log_softmax(const Node& node) {
  const Expr& g = node.cotangent();
  node.add(0, g - apply(prim::exp, node.result()) * row_sums(g));
}

void logsumexp(const Node& node) {
  node.add(0, over_operand(node, node.cotangent()) *
                  apply(prim::exp, node[0] - over_operand(node, node.result())));
}

template <bool IsCentred>
void row_norm(const Node& node) {
  const auto& [eps, has_weight, has_bias] = node.as<ir::RowNorm>();
  const Expr& g = node.cotangent();
  const Expr deviations = IsCentred ? node[0] - row_means(node[0]) : node[0];
  const Expr squares = (deviations * deviations).reduced(prim::reduce_sum);
  const Expr scale =
      over_operand(node, inverse_root(squares / squares.like(g.shape().back()), eps));
  const Expr standardized = deviations * scale;
  const Expr weighted = has_weight ? g * over_operand(node, node[1]) : g;
  const Expr centred = IsCentred ? weighted - row_means(weighted) : weighted;
  node.add(0, scale * (centred - standardized * row_means(weighted * standardized)));

  std::vector<Dim> rows;
  for (std::int64_t axis = 0; axis + 1 < g.rank(); ++axis) rows.emplace_back(axis);
  if (has_weight) node.add(1, reduced(prim::reduce_sum, g * standardized, rows));
  if (has_bias) node.add(node.operands().size() - 1, reduced(prim::reduce_sum, g, rows));
}

/// A norm of 0 has the gradient 0.
void vector_norm(const Node& node) {
  const auto& [order, power, root] = node.as<ir::VectorNorm>();
  if (order != ir::NormOrder::two && order != ir::NormOrder::other) {
    return node.add_through([&](ir::Operands in) {
      return prim::vector_norm.definition(node.operation(), in).value_or(in[0]);
    });
  }
  const Expr& x = node[0];
  const Expr norm = over_operand(node, node.result());
  const Expr ratio = x / nonzero_or_one(norm);
  const Expr slope = order == ir::NormOrder::two
                         ? ratio
                         : sign_of(x) * apply(prim::pow, nonzero_or_one(apply(prim::abs, ratio)),
                                              x.like(power) - x.like(1));
  node.add(0, zero_where(is_zero(norm), over_operand(node, node.cotangent()) * slope));
}

/// Adds `g` times half the gradient of the variance.
void add_deviations(const Node& node, const Expr& g) {
  const auto& [axes, correction] = node.as<ir::Variance>();
  Dim count = 1;
  for (const Dim& axis : axes) count = count * node[0].shape()[axis.value()];
  const Expr mean = reduced(prim::reduce_sum, node[0], axes) / g.like(count);
  const Expr freedom = apply(prim::max, g.like(count) - g.like(correction), g.like(0));
  node.add(0, over_operand(node, g / freedom) * (node[0] - over_operand(node, mean)));
}

void variance(const Node& node) { add_deviations(node, node.cotangent() + node.cotangent()); }

void standard_deviation(const Node& node) {
  add_deviations(
      node, zero_where(is_zero(node.result()), node.cotangent() / nonzero_or_one(node.result())));
}

// The cotangent of a window goes to its first maximum in row-major order. Pooling one dimension at
// a time finds that one only if the last dimension comes first.

void max_pool(const Node& node) {
  node.add_through([&](ir::Operands in) {
    const auto& whole = node.as<ir::Pool>();
    Expr x = in[0];
    ir::Pool pool;
    for (std::size_t i = whole.output.size(); i-- > 0;) {
      const auto put_first = [&](std::vector<Dim> ir::Pool::* list, int neutral) {
        (pool.*list).assign(whole.output.size() - i, neutral);
        (pool.*list)[0] = (whole.*list)[i];
      };
      put_first(&ir::Pool::window, 1);
      put_first(&ir::Pool::stride, 1);
      put_first(&ir::Pool::dilation, 1);
      put_first(&ir::Pool::padding, 0);
      pool.output.insert(pool.output.begin(), whole.output[i]);
      x = prim::max_pool.definition({prim::max_pool, pool}, {&x, 1}).value_or(x);
    }
    return x;
  });
}

void adaptive_max_pool(const Node& node) {
  node.add_through([&](ir::Operands in) {
    const std::vector<Dim>& output = node.as<ir::AdaptivePool>().output;
    Expr x = in[0];
    for (auto first = output.end(); first != output.begin();) {
      const ir::Operation pool(prim::adaptive_max_pool, ir::AdaptivePool{{--first, output.end()}});
      x = pool.op->definition(pool, {&x, 1}).value_or(x);
    }
    return x;
  });
}

constexpr std::array kRules = {
    Rule{&prim::reduce_sum, sum},           Rule{&prim::reduce_prod, product},
    Rule{&prim::reduce_max, extreme},       Rule{&prim::reduce_min, extreme},
    Rule{&prim::first_max, first_extreme},  Rule{&prim::first_min, first_extreme},
    Rule{&prim::cumulative, cumulative},    Rule{&prim::running_logsumexp, running_logsumexp},
    Rule{&prim::softmax, softmax},          Rule{&prim::log_softmax, log_softmax},
    Rule{&prim::logsumexp, logsumexp},      Rule{&prim::layer_norm, row_norm<true>},
    Rule{&prim::rms_norm, row_norm<false>}, Rule{&prim::vector_norm, vector_norm},
    Rule{&prim::variance, variance},        Rule{&prim::standard_deviation, standard_deviation},
    Rule{&prim::max_pool, max_pool},        Rule{&prim::adaptive_max_pool, adaptive_max_pool},
};

}  // namespace

std::span<const Rule> reduction_rules() { return kRules; }

}  // namespace lt::autodiff
