// If, Loop and Scan. Lazy code reads the conditions of the first two and branches on the host,
// which takes any graph. A trace does that only where they are known, and otherwise records bodies.

#include "onnx/operators/common.h"
#include "onnx/operators/sequence.h"
#include "onnx/size_arithmetic.h"

namespace lt::onnx {
namespace {

using Tensors = std::vector<Tensor>;

/// Empty if only a run can tell.
std::optional<bool> truth_of(const Value& flag) {
  if (!flag.exists()) return true;
  if (flag.numbers && flag.numbers->size() == 1 && flag.numbers->front().is_constant())
    return flag.numbers->front().value() != 0;
  if (frontend::is_tracing() && !flag.is_constant) return {};
  const Numbers numbers = read_numbers(flag.tensor);
  require_length(numbers.size(), 1, "the condition");
  return numbers[0].value() != 0;
}

Value known(const Scalar& number) {
  Value value(full({}, number));
  set_numbers(value, {Number::whole(number.integer())});
  return value;
}

/// Bodies take and give tensors, so a sequence crosses their edges stacked.
Tensors packed(const Call& call, std::span<const Value> values) {
  Tensors tensors;
  for (const Value& value : values) {
    if (!value.sequence) {
      tensors.push_back(call.tensor_of(value));
    } else {
      tensors.push_back(value.sequence->stacked.defined() ? value.sequence->stacked
                                                          : stack(value.sequence->items));
    }
  }
  return tensors;
}

/// Each tensor becomes a sequence again if its entry of `kinds` is one.
Values unpacked(std::span<const Tensor> tensors, std::span<const Value> kinds) {
  Values values;
  for (std::size_t i = 0; i < tensors.size(); ++i)
    values.push_back(i < kinds.size() && kinds[i].sequence ? Value(Sequence{{}, tensors[i]})
                                                           : Value(tensors[i]));
  return values;
}

/// A body has one type for each tensor, where a graph that runs on the host may have several. So a
/// misfit in tracing one need be no fault of the model.
template <class Record>
Values traced(const Record& record) try {
  return record();
} catch (const Error& error) {
  if (error.kind() != ErrorKind::shape && error.kind() != ErrorKind::type &&
      error.kind() != ErrorKind::argument)
    throw;
  fail(ErrorKind::trace,
       std::string("it cannot be compiled, so call the model lazily: ") + error.what());
}

Values both_branches(const Call& call) {
  Values kinds;
  const auto body = [&](std::string_view name) {
    return [&, name] { return packed(call, kinds = call.run(call.graph(name), {})); };
  };
  const Tensors results = cond(call[0], body("then_branch"), body("else_branch"));
  return unpacked(results, kinds);
}

Values branch(const Call& call) {
  const Value& flag = call.value(0);
  if (const std::optional<bool> truth = truth_of(flag))
    return call.run(call.graph(*truth ? "then_branch" : "else_branch"), {});
  try {
    return traced([&] { return both_branches(call); });
  } catch (const Error& error) {
    // Exporters write `x[:, :1].squeeze(1)` as a choice between ranks, for the sake of an empty x.
    if (error.kind() != ErrorKind::trace || !flag.numbers || !flag.numbers->at(0).is_usual) throw;
  }
  frontend::require_equal(flag.numbers->at(0).numerator, 1,
                          "unless the model is called lazily, its condition must hold, which it "
                          "does not for so small an input");
  return call.run(call.graph("then_branch"), {});
}

class Loop {
 public:
  explicit Loop(const Call& call) : call_(&call), body_(&call.graph("body")) {
    if (call.inputs().size() < 2 || body_->outputs.size() + 1 < call.inputs().size())
      fail(ErrorKind::format, "its body must give a condition and the whole state");
    state_.assign(call.inputs().begin() + 2, call.inputs().end());
    stacks_ = body_->outputs.size() - 1 - state_.size();
  }

  Values record() {
    if (!frontend::is_tracing()) return on_host();
    if (!can_unroll()) return traced([&] { return as_body(); });
    try {
      return Loop(*this).as_body();
    } catch (const Error& error) {
      // The body may need the turn's number as a constant, as when ranks grow from turn to turn.
      if (error.kind() == ErrorKind::memory) throw;
      return on_host();
    }
  }

 private:
  bool can_unroll() const {
    constexpr std::int64_t kMostUnrolled = 256;
    if (!call_->has(0) || truth_of(call_->inputs()[1]) != true) return false;
    const Numbers turns = call_->numbers(0);
    return turns.size() == 1 && turns[0].is_constant() && turns[0].value() <= kMostUnrolled;
  }

  Values as_body() {
    const auto is_empty_list = [](const Value& value) {
      return value.sequence && !value.sequence->stacked.defined() && value.sequence->items.empty();
    };

    const bool has_list =
        std::ranges::any_of(state_, [](const Value& value) { return value.sequence != nullptr; });
    if (stacks_ == 0 && !has_list) return as_while_loop({});
    const Values sample = sample_turn();
    if (call_->has(0) && truth_of(call_->inputs()[1]) == true && truth_of(sample[0]) == true) {
      // A list's tensors may differ in shape, which only an unrolled loop allows.
      if (has_list && can_unroll()) return on_host();
      const Dim turns = max(call_->size(0), 0);
      if (std::optional<Values> results = has_list ? std::nullopt : as_scan(turns)) return *results;
    }
    for (std::size_t i = 0; i < state_.size(); ++i) {
      if (is_empty_list(state_[i]))
        state_[i] = Sequence{{}, none_like(packed(*call_, {&sample[1 + i], 1})[0], 1)};
    }
    Tensors stacks;
    for (const Value& output : std::span(sample).last(stacks_))
      stacks.push_back(none_like(call_->tensor_of(output), 0));
    return as_while_loop(stacks);
  }

  /// The condition, the next state, and what is to be stacked.
  Values turn(const Value& number, const Values& state) const {
    Values arguments = {number, known(true)};
    arguments.insert(arguments.end(), state.begin(), state.end());
    return call_->run(*body_, arguments);
  }

  /// An empty stack for tensors with the sizes of `sample` from `first` on, as far as they are
  /// numbers.
  static Tensor none_like(const Tensor& sample, std::int64_t first) {
    Shape shape = {0};
    for (const Dim& size : std::span(sample.shape()).subspan(first))
      shape.push_back(size.is_constant() ? size : 0);
    return zeros(shape, sample.dtype());
  }

  /// Traces the first turn in a branch that is then abandoned. Only the types of its results are of
  /// use.
  Values sample_turn() const {
    struct Abandoned : std::exception {};
    Values sample;
    const auto trace = [&] {
      Values state = state_;
      for (Value& value : state) {
        if (!value.sequence) value = Value(value.tensor);
      }
      sample = turn(zeros({}, i64), state);
      for (Value& value : sample) {
        if (value.sequence) value = Sequence{{}, packed(*call_, {&value, 1})[0]};
      }
      throw Abandoned();
    };
    try {
      cond(zeros({}, boolean), trace, trace);
    } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): that is how it ends.
    }
    if (sample.empty())
      fail(ErrorKind::shape,
           "the sizes in its body do not fit: call the model lazily to see where");
    return sample;
  }

  Values on_host() const {
    const std::int64_t turns = call_->has(0) ? call_->size(0).value() : INT64_MAX;
    Value goes_on = call_->inputs()[1];
    Values state = state_;
    std::vector<Tensors> stacks(stacks_);
    for (std::int64_t i = 0; i < turns && must_be_known(truth_of(goes_on)); ++i) {
      const Values results = turn(known(i), state);
      goes_on = results[0];
      std::copy_n(results.begin() + 1, state.size(), state.begin());
      for (std::size_t k = 0; k < stacks_; ++k)
        stacks[k].push_back(call_->tensor_of(results[1 + state.size() + k]));
    }
    for (std::size_t k = 0; k < stacks_; ++k)
      state.emplace_back(stacks[k].empty()
                             ? none_like(call_->tensor_of(sample_turn()[1 + state_.size() + k]), 0)
                             : stack(stacks[k]));
    return state;
  }

  static bool must_be_known(std::optional<bool> truth) {
    if (!truth)
      fail(ErrorKind::trace,
           "whether it goes on is known in some turns but not in all: call the model lazily");
    return *truth;
  }

  /// A scan writes each output to its place, where a while loop copies all earlier ones on each
  /// turn. Empty if the condition or an output's shape turns out to vary.
  std::optional<Values> as_scan(const Dim& turns) const try {
    const auto step = [&](const Tensors& all) {
      const Values results =
          turn(all.back(), unpacked(std::span(all).first(state_.size()), state_));
      must_be_known(truth_of(results[0]) == true ? std::optional(true) : std::nullopt);
      return packed(*call_, std::span(results).subspan(1));
    };
    return unpacked(scan(step, packed(*call_, state_), {arange(turns)}), state_);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::memory) throw;
    return {};
  }

  /// Its state is the body's, the stacks, the turn and the condition.
  Values as_while_loop(const Tensors& stacks) const {
    Tensors first = packed(*call_, state_);
    first.insert(first.end(), stacks.begin(), stacks.end());
    first.insert(first.end(),
                 {zeros({}, i64), call_->has(1) ? (*call_)[1].reshape({}) : ones({}, boolean)});
    const auto goes_on = [&](const Tensors& all) {
      return call_->has(0) ? all.back() & (all.end()[-2] < (*call_)[0].reshape({})) : all.back();
    };
    const auto step = [&](const Tensors& all) {
      const Values results =
          turn(all.end()[-2], unpacked(std::span(all).first(state_.size()), state_));
      Tensors next = packed(*call_, std::span(results).subspan(1));
      for (std::size_t i = state_.size(); i < next.size(); ++i) next[i] = appended(all[i], next[i]);
      next.insert(next.end(), {all.end()[-2] + 1, call_->tensor_of(results[0]).reshape({})});
      return next;
    };
    const Tensors last = while_loop(goes_on, step, first);
    return unpacked(std::span(last).first(last.size() - 2), state_);
  }

  const Call* call_;
  const Graph* body_;
  Values state_;
  std::size_t stacks_ = 0;
};

Values loop(const Call& call) { return Loop(call).record(); }

std::int64_t entry_of(const Call& call, std::string_view list, std::size_t i) {
  const Integers given = call.integers(list);
  return i < given.size() ? given[i] : 0;
}

/// `inputs` are the state and then the sequences, and the results are the state and then the
/// stacks.
Tensors scanned(const Call& call, const Tensors& inputs) {
  const std::int64_t count = call.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(inputs))
    fail(ErrorKind::format, "num_scan_inputs does not fit the inputs");
  const Tensors state(inputs.begin(), inputs.end() - count);
  Tensors sequences(inputs.end() - count, inputs.end());
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    sequences[i] = moved(sequences[i], entry_of(call, "scan_input_axes", i), 0);
    if (entry_of(call, call.version() < 9 ? "directions" : "scan_input_directions", i) != 0)
      sequences[i] = flip(sequences[i], 0);
  }
  Tensors results =
      scan([&](const Tensors& all) { return packed(call, call.run(call.graph("body"), all)); },
           state, sequences);
  for (std::size_t i = 0; state.size() + i < results.size(); ++i) {
    Tensor& output = results[state.size() + i];
    output = moved(entry_of(call, "scan_output_directions", i) != 0 ? flip(output, 0) : output, 0,
                   entry_of(call, "scan_output_axes", i));
  }
  return results;
}

Values scan_node(const Call& call) {
  if (call.version() >= 9) return scanned(call, call.tensors());
  // In operator set 8, everything has a batch.
  if (call.has(0)) fail(ErrorKind::unsupported, "the lengths of sequences are not supported");
  return scan([&](const Tensors& example) { return scanned(call, example); }, {}, call.tensors(1));
}

constexpr std::array kOperators = {
    Operator{"If", branch, "then_branch else_branch", false},
    Operator{"Loop", loop, "body", false},
    Operator{"Scan", scan_node,
             "body num_scan_inputs directions scan_input_axes scan_input_directions "
             "scan_output_axes scan_output_directions",
             false},
};

}  // namespace

std::span<const Operator> control_flow_operators() { return kOperators; }

}  // namespace lt::onnx
