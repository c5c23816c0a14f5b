#include <lt/control_flow.h>

#include <algorithm>

#include "base/integer.h"
#include "ops/arguments.h"
#include "record/graphs/body.h"

namespace lt {

using ir::TensorType;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using record::TracedBody;
using record::VaryingSize;

namespace {

/// The user's call. No scope stays open while a body is traced, so its calls keep their own names.
struct ControlFlowCall {
  ControlFlowCall(std::string_view name, const std::vector<Tensor>& tensors, Location where) {
    const OpScope scope(name, tensors, where);
    site = record::current_site();
    device = record::SiteScope::current_device();
  }

  record::SiteScope scope() const { return record::SiteScope(site, device); }

  record::Site site;
  ir::DeviceId device;
};

/// The one element of a tensor, as a 0-d boolean.
ops::Expr as_flag(const Tensor& flag) {
  ops::require(
      {ops::Relation::equal, ir::product(flag.shape()), 1, "the condition must have one element"},
      [&] { return ops::describe(flag); });
  return expr_of(flag).reshaped({}).to(boolean);
}

std::vector<TensorType> types_of(std::span<const record::ValueRef> values) {
  std::vector<TensorType> types;
  types.reserve(values.size());
  for (const record::ValueRef& value : values) types.push_back(value->type());
  return types;
}

/// Requires equal numbers of tensors, types and ranks.
void require_alike(std::span<const TensorType> a, std::span<const TensorType> b,
                   const std::string& what) {
  if (a.size() != b.size()) {
    fail(ErrorKind::argument, what + " must have one number of tensors, but got " +
                                  std::to_string(a.size()) + " and " + std::to_string(b.size()));
  }
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i].dtype == b[i].dtype && a[i].shape.size() == b[i].shape.size()) continue;
    fail(a[i].dtype != b[i].dtype ? ErrorKind::type : ErrorKind::shape,
         what + " must agree in type and rank, but tensor " + std::to_string(i) + " is " +
             to_string(a[i]) + " and " + to_string(b[i]));
  }
}

/// The types of a loop's state as its bodies see them. They start as those of the first state. Each
/// size that a turn changes becomes a symbol, after which the step is traced again. Sizes that
/// start equal and stay equal share a symbol.
class CarriedTypes {
 public:
  explicit CarriedTypes(std::vector<TensorType> initial)
      : initial_(initial), types_(std::move(initial)) {}

  const std::vector<TensorType>& types() const { return types_; }
  const std::vector<VaryingSize>& varying() const { return varying_; }

  /// Whether the types hold for the next state, which the step's first outputs are. If they do,
  /// this tells the step its sizes. If not, it makes them more general.
  bool settle(TracedBody& step) {
    std::vector<Change> changes;
    std::vector<VaryingSize> varying;
    bool holds = true;
    for (std::size_t i = 0; i < types_.size(); ++i) {
      for (std::size_t axis = 0; axis < types_[i].shape.size(); ++axis) {
        Dim& size = types_[i].shape[axis];
        const Dim& initial = initial_[i].shape[axis];
        const Dim& next = step.failure ? size : step.outputs[i]->type().shape[axis];
        if (ir::same(size, initial) && ir::same(size, next)) continue;
        auto change = std::ranges::find_if(changes, [&](const Change& other) {
          return ir::same(other.from, size) && ir::same(other.to, next);
        });
        if (change == changes.end()) {
          const Dim symbol = symbol_for(size, next, !ir::same(size, initial), changes);
          holds = holds && ir::same(symbol, size);
          varying.push_back({symbol, initial});
          change = changes.insert(change, {size, next, symbol});
        }
        size = change->symbol;
      }
    }
    varying_ = std::move(varying);
    for (const Change& change : changes) step.sizes.push_back(change.to);
    return holds;
  }

 private:
  struct Change {
    Dim from, to, symbol;
  };

  /// A bound is kept if the size stays within it, so that a shrinking state stays bounded.
  static Dim symbol_for(const Dim& size, const Dim& next, bool is_symbol,
                        const std::vector<Change>& earlier) {
    if (!is_symbol)
      return Dim::up_to(std::max({size.max(), next.max(), std::int64_t{0}}), "carried");
    if (next.max() > size.max()) return Dim::any("carried");
    const auto has_taken_it = [&](const Change& other) { return ir::same(other.from, size); };
    return std::ranges::any_of(earlier, has_taken_it) ? Dim::up_to(size.max(), "carried") : size;
  }

  std::vector<TensorType> initial_;
  std::vector<TensorType> types_;
  std::vector<VaryingSize> varying_;
};

std::vector<record::ValueRef> values_of(const std::vector<Tensor>& tensors) {
  std::vector<record::ValueRef> values;
  values.reserve(tensors.size());
  for (const Tensor& tensor : tensors) values.push_back(ops::View::of(tensor).read());
  return values;
}

/// Traces the step of a loop until the types of its state hold. `slices` are its further
/// parameters.
TracedBody trace_step(const ControlFlowCall& call, record::BodyRecorder& recorder,
                      const Function::Body& step, CarriedTypes& carried,
                      const std::vector<TensorType>& slices) {
  while (true) {
    std::vector<TensorType> parameters = carried.types();
    parameters.insert(parameters.end(), slices.begin(), slices.end());
    TracedBody traced = recorder.trace(step, parameters);
    const record::SiteScope scope = call.scope();
    if (!traced.failure) {
      // Only a scan has outputs besides its state, and it has counted that.
      const std::size_t state = slices.empty() ? traced.outputs.size() : carried.types().size();
      require_alike(carried.types(), types_of(std::span(traced.outputs).first(state)),
                    "the state and what the step gives for it");
    }
    if (carried.settle(traced)) return traced;
  }
}

/// The type of a scan's result for one output of its step.
TensorType stacked(TensorType type, const Dim& turns, const TracedBody& step,
                   const CarriedTypes& carried) {
  for (const Dim& size : type.shape) {
    const auto is_in_size = [&](const VaryingSize& varying) {
      return ir::mentions(size, varying.symbol);
    };
    if (step.is_local(size) || std::ranges::any_of(carried.varying(), is_in_size)) {
      fail(ErrorKind::shape,
           "an output must have the same shape in each turn, to be stacked, but got " +
               to_string(type));
    }
  }
  type.shape.insert(type.shape.begin(), turns);
  return type;
}

}  // namespace

std::vector<Tensor> detail::cond(const Input& flag, const Function::Body& if_true,
                                 const Function::Body& if_false,
                                 const std::vector<Tensor>& operands) {
  const ControlFlowCall call("cond", operands.empty() ? std::vector<Tensor>{flag} : operands,
                             flag.where());
  record::ValueRef condition;
  {
    const record::SiteScope scope = call.scope();
    condition = ops::value_of(as_flag(flag));
  }
  record::BodyRecorder recorder(call.site, call.device);
  std::array<TracedBody, 2> branches = {recorder.trace(if_true, {}, operands),
                                        recorder.trace(if_false, {}, operands)};
  if (branches[0].failure && branches[1].failure) branches[0].rethrow();

  const record::SiteScope scope = call.scope();
  // A branch that can only fail goes along with the other.
  std::vector<TensorType> types = types_of(branches[branches[0].failure ? 1 : 0].outputs);
  const std::vector<TensorType> others = types_of(branches[branches[1].failure ? 0 : 1].outputs);
  require_alike(types, others, "the results of the branches");
  std::vector<VaryingSize> varying;
  for (std::size_t i = 0; i < types.size(); ++i) {
    for (std::size_t axis = 0; axis < types[i].shape.size(); ++axis) {
      Dim& size = types[i].shape[axis];
      const Dim& other = others[i].shape[axis];
      if (ir::same(size, other) && !branches[0].is_local(size) && !branches[1].is_local(size))
        continue;
      std::size_t k = 0;
      while (k < varying.size() &&
             !(ir::same(branches[0].sizes[k], size) && ir::same(branches[1].sizes[k], other)))
        ++k;
      if (k == varying.size()) {
        const std::int64_t least = std::max<std::int64_t>(std::min(size.min(), other.min()), 0);
        varying.push_back({Dim::between(least, std::max({least, size.max(), other.max()})), 0});
        branches[0].sizes.push_back(size);
        branches[1].sizes.push_back(other);
      }
      size = varying[k].symbol;
    }
  }
  return recorder.finish(prim::cond, {}, {condition}, branches, varying, std::move(types));
}

std::vector<Tensor> detail::while_loop(const Function::Body& goes_on, const Function::Body& step,
                                       const std::vector<Tensor>& state, Location where) {
  const ControlFlowCall call("while_loop", state, where);
  std::vector<record::ValueRef> operands;
  {
    const record::SiteScope scope = call.scope();
    if (state.empty()) fail(ErrorKind::argument, "the state must have at least one tensor");
    operands = values_of(state);
  }
  record::BodyRecorder recorder(call.site, call.device);
  CarriedTypes carried(types_of(operands));
  TracedBody traced_step = trace_step(call, recorder, step, carried, {});
  const auto test = [&](const std::vector<Tensor>& now) {
    const std::vector<Tensor> answer = goes_on(now);
    const record::SiteScope scope = call.scope();
    if (answer.size() != 1) {
      fail(ErrorKind::argument,
           "the condition must give one tensor, but got " + std::to_string(answer.size()));
    }
    return std::vector{ops::to_tensor(as_flag(answer[0]))};
  };
  const std::array<TracedBody, 2> bodies = {recorder.trace(test, carried.types()),
                                            std::move(traced_step)};
  if (bodies[0].failure) bodies[0].rethrow();

  ir::ControlFlow flow;
  flow.state = std::ssize(state);
  return recorder.finish(prim::while_loop, std::move(flow), std::move(operands), bodies,
                         carried.varying(), carried.types());
}

ScanResult detail::scan(const ScanStep& step, const std::vector<Tensor>& state,
                        const std::vector<Tensor>& sequences, Location where) {
  const std::vector<Tensor> all = joined(state, sequences);
  const ControlFlowCall call("scan", all, where);
  ir::ControlFlow flow;
  flow.state = std::ssize(state);
  flow.sequences = std::ssize(sequences);
  std::vector<record::ValueRef> operands;
  std::vector<TensorType> slices;
  {
    const record::SiteScope scope = call.scope();
    if (sequences.empty()) fail(ErrorKind::argument, "there must be at least one sequence");
    flow.turns = sequences[0].dim(0);
    for (const Tensor& sequence : sequences) {
      ops::require(
          {ops::Relation::equal, sequence.dim(0), flow.turns, "the sequences must have one length"},
          [&] { return ops::describe(sequences[0]) + " and " + ops::describe(sequence); });
      Shape& shape = slices.emplace_back(ops::View::of(sequence).type()).shape;
      shape.erase(shape.begin());
    }
    operands = values_of(all);
  }
  const auto flat_step = [&](const std::vector<Tensor>& arguments) {
    const auto [now, parts] = split_state(arguments, state.size());
    const auto [next, outputs] = step(now, parts);
    if (next.size() != state.size()) {
      call.site.fail(ErrorKind::argument, "the step must give the state's " +
                                              std::to_string(state.size()) + " tensors, but got " +
                                              std::to_string(next.size()));
    }
    return joined(next, outputs);
  };
  record::BodyRecorder recorder(call.site, call.device);
  CarriedTypes carried(types_of(std::span(operands).first(state.size())));
  const TracedBody body = trace_step(call, recorder, flat_step, carried, slices);
  if (body.failure) body.rethrow();

  const record::SiteScope scope = call.scope();
  std::vector<TensorType> types = carried.types();
  for (const record::ValueRef& output : std::span(body.outputs).subspan(state.size()))
    types.push_back(stacked(output->type(), flow.turns, body, carried));
  return split_state(recorder.finish(prim::scan, std::move(flow), std::move(operands), {&body, 1},
                                     carried.varying(), std::move(types)),
                     state.size());
}

ScanResult detail::split_state(std::vector<Tensor> all, std::size_t state) {
  const auto end = all.begin() + static_cast<std::ptrdiff_t>(std::min(state, all.size()));
  std::vector<Tensor> others(end, all.end());
  all.erase(end, all.end());
  return {std::move(all), std::move(others)};
}

std::vector<Tensor> detail::joined(std::vector<Tensor> first, const std::vector<Tensor>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace lt
