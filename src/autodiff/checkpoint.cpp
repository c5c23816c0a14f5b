// A checkpoint replaces its part of the tape by one entry, which holds the operations but none of
// their values. Its pullback records them again, from copies of the inputs that no pass takes for
// the originals.

#include <lt/grad.h>

#include <algorithm>
#include <unordered_map>

#include "autodiff/backward.h"
#include "ir/primitives/indexing.h"
#include "ops/arguments.h"
#include "record/effects.h"

namespace lt::autodiff {
namespace {

using record::Value;

class Segment {
 public:
  /// `arguments` are the values that the body was given.
  Segment(std::vector<Tape::Entry> entries, const Tape& tape, std::vector<ValueRef> arguments)
      : arguments_(std::move(arguments)) {
    std::unordered_map<const Value*, std::size_t> places;
    std::unordered_set<const Value*> from_pullbacks;
    for (Tape::Entry& entry : entries) {
      Step& step = steps_.emplace_back();
      for (const ValueRef& input : std::exchange(entry.inputs, {})) {
        const auto [place, is_new] = places.try_emplace(input.get(), kept_.size());
        step.operands.push_back(place->second);
        if (!is_new) continue;
        if (tape.follows(*input) && !from_pullbacks.contains(input.get()))
          sources_.push_back(kept_.size());
        kept_.push_back(input);
      }
      if (const ValueRef node = std::exchange(entry.node, nullptr)) {
        step.node = {node,
                     node->operation(),
                     node->site(),
                     {.tensor = node->provenance().tensor},
                     kept_.size()};
        places[node.get()] = kept_.size();
        kept_.emplace_back();
        outputs_.push_back(node.get());
      }
      for (const Value* output : entry.outputs) {
        const auto place = places.find(output);
        step.output_places.push_back(place != places.end() ? std::optional(place->second)
                                                           : std::nullopt);
      }
      from_pullbacks.insert(entry.outputs.begin(), entry.outputs.end());
      outputs_.insert(outputs_.end(), entry.outputs.begin(), entry.outputs.end());
      step.entry = std::move(entry);
    }
  }

  /// Any of its values may be read later, and not only the body's results.
  const std::vector<const Value*>& outputs() const { return outputs_; }

  std::vector<ValueRef> inputs() const {
    std::vector<ValueRef> values;
    values.reserve(sources_.size());
    for (const std::size_t place : sources_) values.push_back(kept_[place]);
    return values;
  }

  Cotangents pull_back(const Cotangents& seeds) const {
    Tape tape;
    std::vector<ValueRef> values = kept_;
    std::vector<ValueRef> sources;
    for (const std::size_t place : sources_) {
      const record::SiteScope scope(values[place]->site());
      const Expr x = record::expr_of(values[place]);
      const bool is_argument = std::ranges::count(arguments_, values[place]) != 0;
      values[place] =
          record::value_of(is_argument ? Expr({prim::reverse, ir::Reverse{}}, {x}) : twin_of(x));
      tape.watch(sources.emplace_back(values[place]));
    }
    std::vector<const Value*> outputs;
    {
      const record::TapeScope taping(tape);
      for (const Step& step : steps_) record_again(step, values, tape, outputs);
    }
    return backpropagate(tape, outputs, seeds, sources);
  }

 private:
  struct Recorded {
    std::weak_ptr<Value> original;  ///< Keeps its address from being reused.
    ir::Operation operation;
    record::Site site;
    record::Provenance provenance;
    std::size_t place = 0;
  };
  struct Step {
    std::vector<std::size_t> operands;  ///< Places in `kept_`.
    std::optional<Recorded> node;
    Tape::Entry entry;  ///< Without a node: its outputs and its pullback.
    /// For each of those outputs, its place if an earlier step computes it.
    std::vector<std::optional<std::size_t>> output_places;
  };

  static void record_again(const Step& step, std::vector<ValueRef>& values, Tape& tape,
                           std::vector<const Value*>& outputs) {
    Tape::Entry entry = step.entry;
    for (const std::size_t place : step.operands) entry.inputs.push_back(values[place]);
    if (!step.node) {
      for (std::size_t i = 0; i < entry.outputs.size(); ++i) {
        if (const std::optional<std::size_t>& place = step.output_places[i])
          entry.outputs[i] = values[*place].get();
      }
      outputs.insert(outputs.end(), entry.outputs.begin(), entry.outputs.end());
      return tape.add(std::move(entry));
    }
    const record::SiteScope scope(step.node->site);
    const ir::Operation& operation = step.node->operation;
    if (operation.has_effect() && operation.op != prim::collective)
      record::fail_effect_in_gradient();
    const ValueRef& node = values[step.node->place] = record::record_again(
        operation, std::move(entry.inputs), step.node->site, step.node->provenance);
    outputs.push_back(node.get());
  }

  std::vector<ValueRef> arguments_;
  std::vector<Step> steps_;
  std::vector<ValueRef> kept_;        ///< What the steps read. Null for what they compute.
  std::vector<std::size_t> sources_;  ///< The places of those from before that have gradients.
  std::vector<const Value*> outputs_;
};

}  // namespace
}  // namespace lt::autodiff

namespace lt {

std::vector<Tensor> detail::checkpoint(const Function::Body& body,
                                       const std::vector<Tensor>& inputs, Location where) {
  std::vector<Tensor> copies;
  std::vector<record::ValueRef> arguments;
  {
    const ops::OpScope scope("checkpoint", inputs, where);
    for (const Tensor& input : inputs)
      arguments.push_back(
          ops::View::of(copies.emplace_back(ops::to_tensor(ops::expr_of(input)))).cell->value);
  }
  const record::TapeScope* taping = record::context().tapes;
  if (taping == nullptr || taping->tape().trace() != record::current_trace()) return body(copies);
  record::Tape& tape = taping->tape();
  const std::size_t start = tape.entries().size();
  std::vector<Tensor> results = body(copies);
  std::vector<record::Tape::Entry> entries = tape.take_from(start);
  const bool communicates = std::ranges::any_of(entries, &record::Tape::Entry::communicates);
  const auto segment =
      std::make_shared<const autodiff::Segment>(std::move(entries), tape, std::move(arguments));
  tape.add(
      {.inputs = segment->inputs(),
       .outputs = segment->outputs(),
       .pullback = [segment](const record::Cotangents& seeds) { return segment->pull_back(seeds); },
       .communicates = communicates});
  return results;
}

}  // namespace lt
