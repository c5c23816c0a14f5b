// The gradient of a branch or a loop is another one, whose body records the forward body again and
// goes back through it. So nothing from inside a body is kept, only a loop's state at each turn.

#include <lt/control_flow.h>

#include <lt/ops/elementwise.h>
#include <array>

#include "autodiff/rules.h"
#include "base/integer.h"
#include "ir/primitives/control_flow.h"
#include "ir/primitives/differentiation.h"
#include "ir/primitives/indexing.h"
#include "ops/arguments.h"
#include "record/effects.h"
#include "record/graphs/replay.h"
#include "record/measure.h"

namespace lt::autodiff {
namespace {

using ops::expr_of;
using ops::fail;
using ops::to_tensor;
using Tensors = std::vector<Tensor>;

const ir::ControlFlow& flow_of(const Node& node) {
  if (node.operation().has_effect()) record::fail_effect_in_gradient();
  return node.as<ir::ControlFlow>();
}

std::vector<Expr> run_body(const Node& node, std::size_t body, ir::Operands operands) {
  const ir::ControlFlow& flow = flow_of(node);
  std::vector<Dim> slots;
  slots.reserve(flow.slots.size());
  for (const ir::Constant& slot : flow.slots) slots.push_back(slot.bits);
  const auto parameter = [&](const ir::Node& part) {
    return record::value_of(operands[parameter_index(part)]);
  };
  const auto site = [&](ir::Origin /*origin*/) {
    record::Site own = node.value().site();
    own.scope = nullptr;
    return own;
  };
  std::vector<Expr> outputs;
  for (const ValueRef& value : record::replay({&flow.bodies[body]->graph, parameter, site}, slots))
    outputs.push_back(record::expr_of(value));
  return outputs;
}

Tensor or_zeros(const std::optional<Expr>& cotangent, const Expr& like) {
  return to_tensor(cotangent.value_or(like.like(0)));
}

Expr last_first(const Expr& x) { return {{prim::reverse, ir::Reverse{{0}}}, {x}}; }

void cond(const Node& node) {
  Cotangents seeds(flow_of(node).tensors);
  for (std::size_t i = 0; i < seeds.size(); ++i) seeds[i] = node.cotangent(i);
  const auto branch = [&](std::size_t body) {
    return [&, body](const Tensors& /*none*/) {
      const auto forward = [&](ir::Operands in) { return run_body(node, body, in); };
      const Cotangents terms = pull_back(forward, node.operands(), node.wanted(), seeds);
      Tensors results;
      for (std::size_t i = 0; i < terms.size(); ++i) {
        if (node.wants(i)) results.push_back(or_zeros(terms[i], node[i]));
      }
      return results;
    };
  };
  const Tensors terms = lt::cond(to_tensor(node[0]), branch(0), branch(1));
  for (std::size_t i = 0, next = 0; i < node.operands().size(); ++i) {
    if (node.wants(i)) node.add(i, expr_of(terms[next++]));
  }
}

/// The operands of a loop's bodies, which begin with the first `count` of these.
std::vector<Expr> operands_with(const Node& node, const Tensors& first, std::size_t count) {
  std::vector<Expr> operands(node.operands().begin(), node.operands().end());
  for (std::size_t i = 0; i < count; ++i) operands[i] = expr_of(first[i]);
  return operands;
}

/// Runs a `while_loop` again, to count its turns.
Dim turns_of(const Node& node) {
  const auto count = static_cast<std::size_t>(flow_of(node).state);
  const auto outputs_of = [&](std::size_t body, const Tensors& now) {
    Tensors outputs;
    for (const Expr& output : run_body(node, body, operands_with(node, now, count)))
      outputs.push_back(to_tensor(output));
    return outputs;
  };
  Tensors state;
  for (const Expr& operand : node.operands().first(count)) state.push_back(to_tensor(operand));
  state.push_back(to_tensor(Expr::literal(0, i64, {})));
  const Tensors last = while_loop(
      [&](const Tensors& now) { return outputs_of(0, now); },
      [&](const Tensors& now) { return detail::joined(outputs_of(1, now), {now.back() + 1}); },
      state);
  return record::measure(record::value_of(expr_of(last.back())), {0, kHighest});
}

/// The gradient of either loop. Its state is the cotangents of the real state and of what the body
/// captures. Its sequences are the forward state and slices of each turn, and the cotangents of the
/// outputs, all backwards.
class BackwardScan {
 public:
  explicit BackwardScan(const Node& node)
      : node_(&node),
        state_(flow_of(node).state),
        sliced_(state_ + flow_of(node).sequences),
        wanted_(node.wanted()) {
    if (flow_of(node).varying_sizes > 0)
      fail(ErrorKind::unsupported, "there is no gradient for a loop whose state changes its sizes");
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      if (i < state_) wanted_[i] = is_floating(node[i].dtype());
      if (wanted_[i]) (i < state_ || i >= sliced_ ? carried_ : stacked_).push_back(i);
    }
    for (auto i = static_cast<std::int64_t>(state_); i < flow_of(node).tensors; ++i) {
      if (node.cotangent(i)) seeded_.push_back(i);
    }
  }

  void run() const {
    const Node& node = *node_;
    Tensors sequences;
    for (const Tensor& states : states_by_turn())
      sequences.push_back(to_tensor(last_first(expr_of(states))));
    for (std::size_t i = state_; i < sliced_; ++i)
      sequences.push_back(to_tensor(last_first(node[i])));
    for (const std::size_t i : seeded_)
      sequences.push_back(to_tensor(last_first(node.cotangent(i).value_or(node[0]))));
    Tensors start;
    for (const std::size_t i : carried_)
      start.push_back(or_zeros(i < state_ ? node.cotangent(i) : std::nullopt, node[i]));
    const auto [totals, slices] = lt::scan(
        [&](const Tensors& now, const Tensors& in) { return step(now, in); }, start, sequences);
    for (std::size_t k = 0; k < carried_.size(); ++k) node.add(carried_[k], expr_of(totals[k]));
    for (std::size_t k = 0; k < stacked_.size(); ++k)
      node.add(stacked_[k], last_first(expr_of(slices[k])));
  }

 private:
  std::vector<Expr> run_step(ir::Operands operands) const {
    return run_body(*node_, flow_of(*node_).bodies.size() - 1, operands);
  }

  Tensors states_by_turn() const {
    if (state_ == 0) return {};
    Tensors state;
    Tensors sequences;
    for (std::size_t i = 0; i < sliced_; ++i)
      (i < state_ ? state : sequences).push_back(to_tensor((*node_)[i]));
    if (sequences.empty()) sequences.push_back(to_tensor(ir::iota(turns_of(*node_))));
    const auto forward = [&](const Tensors& now, const Tensors& slices) {
      const std::vector<Expr> outputs =
          run_step(operands_with(*node_, detail::joined(now, slices), sliced_));
      ScanResult result{{}, now};
      for (std::size_t i = 0; i < state_; ++i) result.state.push_back(to_tensor(outputs[i]));
      return result;
    };
    return lt::scan(forward, state, sequences).outputs;
  }

  ScanResult step(const Tensors& now, const Tensors& slices) const {
    Cotangents seeds(flow_of(*node_).tensors);
    for (std::size_t k = 0; k < carried_.size() && carried_[k] < state_; ++k)
      seeds[carried_[k]] = expr_of(now[k]);
    for (std::size_t k = 0; k < seeded_.size(); ++k)
      seeds[seeded_[k]] = expr_of(slices[sliced_ + k]);
    const std::vector<Expr> operands = operands_with(*node_, slices, sliced_);
    const Cotangents terms =
        pull_back([&](ir::Operands in) { return run_step(in); }, operands, wanted_, seeds);
    ScanResult result;
    for (std::size_t k = 0; k < carried_.size(); ++k) {
      const Tensor term = or_zeros(terms[carried_[k]], operands[carried_[k]]);
      result.state.push_back(
          carried_[k] < state_ ? term : to_tensor(sum_of(expr_of(now[k]), expr_of(term))));
    }
    for (const std::size_t i : stacked_) result.outputs.push_back(or_zeros(terms[i], operands[i]));
    return result;
  }

  const Node* node_;
  std::size_t state_,
      sliced_;  ///< Where the state, and the sequences after it, end among the operands.
  std::vector<bool> wanted_;
  std::vector<std::size_t> carried_, stacked_;  ///< The wanted operands.
  std::vector<std::size_t> seeded_;             ///< The stacked results that have a cotangent.
};

/// Its rule is on the tape only where it was called, and not in a graph that is replayed.
void custom_gradient(const Node& node) {
  for (std::size_t i = 1; i < node.operands().size(); ++i) {
    if (node.wants(i))
      fail(ErrorKind::unsupported,
           "a custom gradient cannot be reached inside a compiled function or a body: take the "
           "gradient in there");
  }
  node.add(0, node.cotangent());
}

constexpr std::array kRules = {
    Rule{&prim::cond, cond},
    Rule{&prim::scan, [](const Node& node) { BackwardScan(node).run(); }},
    Rule{&prim::while_loop, [](const Node& node) { BackwardScan(node).run(); }},
    Rule{&prim::custom_gradient, custom_gradient},
};

}  // namespace

std::span<const Rule> control_flow_rules() { return kRules; }

}  // namespace lt::autodiff
