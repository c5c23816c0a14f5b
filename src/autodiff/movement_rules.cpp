// Views, writes, gathers and scatters. Where a node reads a part of its operand, the rule adds to
// that part of the total alone, so that many small reads of a large tensor stay cheap.

#include <array>

#include "autodiff/rules.h"
#include "base/types.h"
#include "ir/primitives/indexing.h"
#include "ir/primitives/nn/normalization.h"
#include "ir/primitives/rearrangement.h"

namespace lt::autodiff {
namespace {

using ir::Combine;
using ir::Layout;
using record::expr_of;
using record::value_of;

/// With the provenance of the forward node, lazy code passes the offset at run time here too.
Expr read(const Expr& x, const Layout& layout, std::uint64_t tensor) {
  return expr_of(record::record_node(view_operation(layout), {value_of(x)}, {.tensor = tensor}));
}

Expr written(const Expr& x, const Layout& layout, const Expr& part, std::uint64_t tensor) {
  return expr_of(record::record_node({prim::write, ir::Strides{layout.strides, layout.offset}},
                                     {value_of(x), value_of(part)}, {.tensor = tensor}));
}

Expr positions_in(const Expr& x) { return ir::iota(ir::product(x.shape())); }

void scatter_into_total(const Node& node, const Expr& positions, const Expr& terms) {
  node.total(0) =
      scattered(node.total(0).value_or(node[0].like(0)), positions, terms, Combine::add);
}

void view(const Node& node) {
  Layout layout = layout_of(node.operation());
  if (ir::same(ir::product(layout.sizes), 0)) return;
  std::vector<Dim> repeated;
  for (std::size_t axis = 0; axis < layout.sizes.size(); ++axis) {
    if (!ir::same(layout.strides[axis], 0) || ir::same(layout.sizes[axis], 1)) continue;
    repeated.emplace_back(axis);
    layout.sizes[axis] = 1;
  }
  Expr g = node.cotangent();
  if (!repeated.empty())
    g = reduced(prim::reduce_sum, g.to(arithmetic_type(g.dtype())), repeated).to(g.dtype());
  const std::uint64_t tensor = node.value().provenance().tensor;
  if (const std::optional<Layout> back = inverse(layout, node[0].shape()))
    return node.add(0, g.viewed(*back));
  if (!repeated.empty()) {
    // An empty view may point anywhere.
    for (const Dim& axis : repeated)
      layout.sizes[axis.value()] = min(node.operation().type.shape[axis.value()], 1);
    g = g.viewed({layout.sizes, ir::row_major(g.shape()).strides, 0});
  }
  if (overlaps_itself(layout) != false)
    return scatter_into_total(node, read(positions_in(node[0]), layout, tensor), g);
  std::optional<Expr>& total = node.total(0);
  total = total ? written(*total, layout, sum_of(read(*total, layout, tensor), g), tensor)
                : written(node[0].like(0), layout, g, tensor);
}

void write(const Node& node) {
  const Layout layout = layout_of(node.operation(), node[1].shape());
  const std::uint64_t tensor = node.value().provenance().tensor;
  if (node.wants(1)) node.add(1, read(node.cotangent(), layout, tensor));
  if (node.wants(0)) node.add(0, written(node.cotangent(), layout, node[1].like(0), tensor));
}

/// Its shape, with 1 for the last sizes that the index is only repeated along. A position then
/// stands for a whole run.
Shape run_heads(const Expr& index, std::int64_t axis) {
  Shape heads = index.shape();
  const ir::Operation& maker = value_of(index)->operation();
  if (maker.op != prim::view) return heads;
  for (std::int64_t i = index.rank() - 1; i > axis; --i) {
    if (!ir::same(maker.as<ir::Strides>().strides[i], 0) && !ir::same(heads[i], 1)) break;
    heads[i] = min(heads[i], 1);
  }
  return heads;
}

void gather(const Node& node) {
  const std::int64_t axis = node.as<ir::AlongAxis>().axis;
  const Shape heads = run_heads(node[1], axis);
  Expr index = node[1].viewed({heads, ir::row_major(node[1].shape()).strides, 0});
  Shape storage = node[0].shape();
  const Dim length = storage[axis];
  // An unchecked index may be out of range, where the cotangent is 0. That still needs a place.
  if (node.operation().op == prim::unchecked_gather) {
    storage[axis] = max(length, 1);
    index = apply(prim::min, apply(prim::max, index, index.like(0)), index.like(storage[axis] - 1));
  }
  Layout starts = ir::row_major(storage);
  starts.sizes = heads;
  starts.sizes[axis] = storage[axis];
  const Expr positions =
      looked_up(node.operation().op, ir::iota(ir::product(storage)).viewed(starts), axis, index);
  if (ir::same(storage[axis], length)) return scatter_into_total(node, positions, node.cotangent());
  const Expr sums = scattered(Expr::literal(0, node[0].dtype(), storage), positions,
                              node.cotangent(), Combine::add);
  node.add(0, narrowed(sums, axis, 0, length));
}

/// The elements of `x` that a scatter's source goes to.
Expr at_targets(const Node& node, const Expr& x) {
  const Shape& source = node[2].shape();
  const Shape runs = {ir::product(node[1].shape()), ir::run_length(node[1].shape(), source)};
  const Expr positions = spread(flat(node[1]), runs, 0) + ir::coordinate(runs, 1);
  return looked_up(prim::unchecked_gather, flat(x), 0, flat(positions))
      .viewed(ir::row_major(source));
}

/// Of several elements that go to one place, the last stays.
void scatter_replace(const Node& node) {
  const Expr& g = node.cotangent();
  if (node.wants(0)) node.add(0, scattered(g, node[1], node[2].like(0), Combine::replace));
  if (!node.wants(2)) return;
  const Expr turn = positions_in(node[2]).reshaped(node[2].shape());
  const Expr last = scattered(Expr::literal(0, i64, g.shape()), node[1], turn, Combine::maximum);
  node.add(2, zero_unless(at_targets(node, last) == turn, at_targets(node, g)));
}

void scatter(const Node& node) {
  const Combine combine = node.as<ir::Scatter>().combine;
  if (combine == Combine::replace) return scatter_replace(node);
  if (combine == Combine::add) {
    node.add(0, node.cotangent());
    return node.add(2, at_targets(node, node.cotangent()));
  }
  const DType type = node[0].dtype();
  const DType wide = arithmetic_type(type);
  const Expr g = node.cotangent().to(wide);
  const Expr x = node[0].to(wide);
  const Expr y = node[2].to(wide);
  const auto count = [&](const Expr& in_x, const Expr& in_y) {
    return scattered(in_x.to(wide), node[1], in_y.to(wide), Combine::add);
  };
  if (combine == Combine::multiply) {
    const Expr product = scattered(nonzero_or_one(x), node[1], nonzero_or_one(y), combine);
    const Expr zeros = count(is_zero(x), is_zero(y));
    node.add(0, (g * other_factors(x, product, zeros)).to(type));
    return node.add(2, (at_targets(node, g) *
                        other_factors(y, at_targets(node, product), at_targets(node, zeros)))
                           .to(type));
  }
  // Equal extremes share the cotangent.
  const Expr result = node.result().to(wide);
  const Expr x_wins = x == result;
  const Expr y_wins = y == at_targets(node, result);
  const Expr share = g / count(x_wins, y_wins);
  node.add(0, zero_unless(x_wins, share).to(type));
  node.add(2, zero_unless(y_wins, at_targets(node, share)).to(type));
}

void concatenate(const Node& node) {
  const auto& [axis, length, starts] = node.as<ir::Concatenate>();
  Dim start = 0;
  for (std::size_t i = 0; i < node.operands().size(); ++i) {
    if (!starts.empty()) start = starts[i];
    if (node.wants(i)) node.add(i, narrowed(node.cotangent(), axis, start, node[i].shape()[axis]));
    start = start + node[i].shape()[axis];
  }
}

void pad(const Node& node) {
  const auto& settings = node.as<ir::Pad>();
  if (settings.mode != ir::PadMode::constant) {
    return node.add_through([&](ir::Operands in) {
      return prim::pad.definition(node.operation(), in).value_or(in[0]);
    });
  }
  node.add(0, padded(node.cotangent(), settings.axis, -settings.before.bits,
                     node[0].shape()[settings.axis], 0));
}

void roll(const Node& node) {
  ir::Roll back = node.as<ir::Roll>();
  const Dim& size = node[0].shape()[back.axis];
  back.shift.bits = (size - back.shift.bits) % max(size, 1);
  node.add(0, Expr({prim::roll, back}, {node.cotangent()}));
}

void transfer(const Node& node) {
  const ir::DeviceId home = value_of(node[0])->device();
  node.add(0, Expr({prim::transfer, ir::TransferTarget{home == ir::kAnyDevice ? ir::kCpu : home}},
                   {node.cotangent()}));
}

constexpr std::array kRules = {
    Rule{&prim::view, view},
    Rule{&prim::write, write},
    Rule{&prim::gather, gather},
    Rule{&prim::unchecked_gather, gather},
    Rule{&prim::scatter, scatter},
    Rule{&prim::reverse, [](const Node& n) { n.add(0, Expr(n.operation(), {n.cotangent()})); }},
    Rule{&prim::concatenate, concatenate},
    Rule{&prim::pad, pad},
    Rule{&prim::roll, roll},
    Rule{&prim::transfer, transfer},
};

}  // namespace

std::span<const Rule> movement_rules() { return kRules; }

}  // namespace lt::autodiff
