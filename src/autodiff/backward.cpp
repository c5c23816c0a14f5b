#include "autodiff/backward.h"

#include <algorithm>
#include <unordered_map>

#include "autodiff/rules.h"
#include "base/types.h"
#include "record/effects.h"
#include "record/graphs/replay.h"

namespace lt::autodiff {
namespace {

using record::expr_of;
using record::value_of;

void apply_rule(const Node& node) {
  const ir::Operation& operation = node.operation();
  for (const auto family : {elementwise_rules, movement_rules, reduction_rules, product_rules,
                            linalg_rules, control_flow_rules, collective_rules}) {
    const std::span<const Rule> rules = family();
    const auto rule = std::ranges::find(rules, operation.op.operator->(), &Rule::primitive);
    if (rule != rules.end()) return rule->apply(node);
  }
  const auto refuse = [&] {
    record::fail(ErrorKind::unsupported, "there is no gradient for " +
                                             std::string(operation.op->name) +
                                             ": use stop_gradient if none is wanted");
  };
  if (operation.op->definition == nullptr) refuse();
  node.add_through([&](ir::Operands in) {
    const std::optional<Expr> defined = operation.op->definition(operation, in);
    if (!defined) refuse();
    return defined.value_or(in[0]);
  });
}

void add_to(std::optional<Expr>& total, const Expr& term) {
  total = total ? sum_of(*total, term) : term;
}

class BackwardPass {
 public:
  explicit BackwardPass(const Tape& tape) : tape_(&tape) {}

  void add(const ValueRef& value, const std::optional<Expr>& term) {
    if (term && tape_->follows(*value))
      add_to(total(value.get()), expr_of(record::with_shape(value_of(*term), value->type().shape)));
  }

  /// A primitive with several results has a cotangent for each.
  std::optional<Expr>& total(const record::Value* value, std::size_t result = 0) {
    Cotangents& all = totals_[value];
    all.resize(std::max(all.size(), result + 1));
    return all[result];
  }

  void visit(const Tape::Entry& entry) {
    if (!entry.node) return visit_pullback(entry);
    Cotangents cotangents = take(entry.node.get());
    const bool is_reached = std::ranges::any_of(cotangents, &std::optional<Expr>::has_value);
    if (!(entry.communicates ? record::holds_on_any_rank(is_reached, entry.node->site())
                             : is_reached))
      return;
    // Errors and profiles name the forward call.
    const ir::DeviceId device = entry.node->device();
    const record::SiteScope scope(entry.node->site(), device == ir::kAnyDevice ? ir::kCpu : device);
    if (entry.communicates && entry.node->operation().has_results())
      record::fail_effect_in_gradient();
    if (!is_reached) cotangents[0] = expr_of(entry.node).like(0);
    const ir::Operation& operation = entry.node->operation();
    if (operation.op == prim::result) {
      if (const std::optional<Expr>& term = cotangents[0])
        add_to(total(entry.inputs[0].get(), operation.as<ir::Result>().index), *term);
      return;
    }
    std::vector<std::optional<Expr>*> totals;
    totals.reserve(entry.inputs.size());
    for (const ValueRef& input : entry.inputs)
      totals.push_back(tape_->follows(*input) ? &total(input.get()) : nullptr);
    apply_rule(Node(entry, cotangents, std::move(totals)));
  }

 private:
  Cotangents take(const record::Value* value) {
    auto found = totals_.extract(value);
    return found ? std::move(found.mapped()) : Cotangents(1);
  }

  void visit_pullback(const Tape::Entry& entry) {
    Cotangents cotangents;
    for (const record::Value* output : entry.outputs) cotangents.push_back(take(output)[0]);
    const bool is_reached = std::ranges::any_of(cotangents, &std::optional<Expr>::has_value);
    if (!(entry.communicates ? record::holds_on_any_rank(is_reached, {"checkpoint"}) : is_reached))
      return;
    const Cotangents terms = entry.pullback(cotangents);
    if (terms.empty()) return;
    const record::SiteScope scope(entry.inputs[0]->site());
    for (std::size_t i = 0; i < terms.size(); ++i) add(entry.inputs[i], terms[i]);
  }

  const Tape* tape_;
  std::unordered_map<const record::Value*, Cotangents> totals_;
};

}  // namespace

Expr twin_of(const Expr& x) {
  return expr_of(record::record_node(view_operation(ir::row_major(x.shape())), {value_of(x)}));
}

Expr sum_of(const Expr& a, const Expr& b) {
  const DType wide = arithmetic_type(a.dtype());
  return (a.to(wide) + b.to(wide)).to(a.dtype());
}

Cotangents backpropagate(const Tape& tape, std::span<const record::Value* const> outputs,
                         const Cotangents& seeds, std::span<const ValueRef> inputs) {
  const ir::Builder::Scope recording(record::recorder());
  BackwardPass pass(tape);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (const std::optional<Expr>& seed = seeds[i]) add_to(pass.total(outputs[i]), *seed);
  }
  // By position, since a pullback that is called inside its own body adds to the tape.
  for (std::size_t i = tape.entries().size(); i-- > 0;) pass.visit(Tape::Entry(tape.entries()[i]));
  Cotangents results;
  for (const ValueRef& input : inputs) results.push_back(pass.total(input.get()));
  return results;
}

Cotangents pull_back(FunctionRef<std::vector<Expr>(ir::Operands)> function, ir::Operands inputs,
                     const std::vector<bool>& wanted, const Cotangents& seeds) {
  Tape tape;
  std::vector<Expr> operands;
  std::vector<ValueRef> values;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    values.push_back(value_of(operands.emplace_back(wanted[i] ? twin_of(inputs[i]) : inputs[i])));
    if (wanted[i]) tape.watch(values.back());
  }
  std::vector<Expr> results;
  {
    const record::TapeScope scope(tape);
    results = function(operands);
  }
  std::vector<const record::Value*> outputs;
  Cotangents shaped;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::optional<Expr>& seed = seeds[i];
    if (!seed || !tape.follows(*value_of(results[i]))) continue;
    outputs.push_back(value_of(results[i]).get());
    shaped.emplace_back(expr_of(record::with_shape(value_of(*seed), results[i].shape())));
  }
  return backpropagate(tape, outputs, shaped, values);
}

Node::Node(const Tape::Entry& entry, const Cotangents& cotangents,
           std::vector<std::optional<Expr>*> totals)
    : node_(entry.node), cotangents_(&cotangents), totals_(std::move(totals)) {
  std::ranges::transform(entry.inputs, std::back_inserter(operands_), expr_of);
}

const Expr& Node::cotangent() const {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): without one, no rule would run.
  return *cotangents_->front();
}

std::optional<Expr> Node::cotangent(std::size_t index) const {
  return index < cotangents_->size() ? (*cotangents_)[index] : std::nullopt;
}

Expr Node::result(std::int64_t index) const {
  for (const ValueRef& known : node_->derived()) {
    if (known->operation().as<ir::Result>().index == index) return expr_of(known);
  }
  std::vector<const ir::TensorType*> types;
  types.reserve(operands_.size());
  for (const Expr& operand : operands_) types.push_back(&operand.type());
  return {
      {prim::result, ir::Result{index}, operation().op->result_types(operation(), types)[index]},
      {result()}};
}

std::vector<bool> Node::wanted() const {
  std::vector<bool> all(totals_.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = wants(i);
  return all;
}

void Node::add(std::size_t i, const Expr& term) const {
  if (wants(i)) add_to(total(i), expr_of(record::with_shape(value_of(term), operands_[i].shape())));
}

void Node::add_through(FunctionRef<Expr(ir::Operands)> formula) const {
  const Cotangents terms = pull_back([&](ir::Operands in) { return std::vector{formula(in)}; },
                                     operands_, wanted(), {cotangent()});
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (const std::optional<Expr>& term = terms[i]) add(i, *term);
  }
}

}  // namespace lt::autodiff
