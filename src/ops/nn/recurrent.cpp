#include <lt/control_flow.h>
#include <lt/ops/elementwise.h>
#include <lt/ops/move.h>
#include <lt/ops/nn.h>
#include <lt/ops/recurrent.h>

#include "ops/arguments.h"

namespace lt {
namespace {

using Tensors = std::vector<Tensor>;

/// What tells one kind of recurrent layer from another.
struct Cell {
  std::int64_t gates;
  /// The next state, from the gates of the input and those of the hidden state.
  Tensors (*step)(const Tensors& input, const Tensors& hidden, const Tensors& state);
};

Tensors lstm_step(const Tensors& input, const Tensors& hidden, const Tensors& state) {
  const auto gate = [&](int i) { return input[i] + hidden[i]; };
  const Tensor cell = sigmoid(gate(1)) * state[1] + sigmoid(gate(0)) * tanh(gate(2));
  return {sigmoid(gate(3)) * tanh(cell), cell};
}

Tensors gru_step(const Tensors& input, const Tensors& hidden, const Tensors& state) {
  const Tensor candidate = tanh(input[2] + sigmoid(input[0] + hidden[0]) * hidden[2]);
  return {candidate + sigmoid(input[1] + hidden[1]) * (state[0] - candidate)};
}

/// One direction of one layer.
ScanResult run_forwards(const Cell& cell, const Tensor& x, const Tensors& first,
                        std::span<const Tensor> params) {
  const auto bias = [&](std::size_t i) {
    return params.size() == 4 ? std::optional(params[i]) : std::nullopt;
  };
  const Shape gates = {cell.gates, first[0].dim(1)};
  const auto step = [&](const Tensors& state, const Tensors& input) {
    const Tensor hidden = linear(state[0], params[1], bias(3)).unflatten(1, gates);
    const Tensors next = cell.step(input[0].unbind(1), hidden.unbind(1), state);
    return ScanResult{next, {next[0]}};
  };
  // The inputs of all steps make one large product.
  return scan(step, first, {linear(x, params[0], bias(2)).unflatten(2, gates)});
}

struct Stack {
  bool has_biases;
  std::int64_t layers;
  std::int64_t directions;
  bool batch_first;
};

void check(const Tensor& x, const Tensors& states, const Tensors& params, const Stack& stack) {
  ops::require_real(x);
  if (x.rank() != 3)
    ops::fail(ErrorKind::shape,
              "the input must have three dimensions, but got " + ops::describe(x));
  const std::int64_t each = (stack.has_biases ? 4 : 2) * stack.directions;
  if (stack.layers < 1 || std::ssize(params) % each != 0 ||
      std::ssize(params) / each != stack.layers) {
    ops::fail(ErrorKind::argument, "there must be " + std::to_string(each) +
                                       " parameters for each of " + std::to_string(stack.layers) +
                                       " layers, but got " + std::to_string(params.size()));
  }
  for (const Tensor& state : states) {
    constexpr std::string_view kShape = "a state must be [layers * directions, batch, width]";
    const auto got = [&] { return ops::describe(state) + " for " + ops::describe(x); };
    ops::require_same_type(x, state);
    ops::require({ops::Relation::equal, state.rank(), 3, kShape}, got);
    ops::require({ops::Relation::equal, state.dim(0), stack.layers * stack.directions, kShape},
                 got);
    ops::require({ops::Relation::equal, state.dim(1), x.dim(stack.batch_first ? 0 : 1), kShape},
                 got);
    ops::require({ops::Relation::equal, state.dim(2), states[0].dim(2), kShape}, got);
  }
}

/// The output, and then the last value of each state.
Tensors run_layers(const Cell& cell, Tensor x, const Tensors& states, const Tensors& params,
                   const Stack& stack) {
  check(x, states, params, stack);
  if (stack.batch_first) x = x.transpose(0, 1);
  const std::size_t each = stack.has_biases ? 4 : 2;
  std::vector<Tensors> last(states.size());
  for (std::int64_t layer = 0; layer < stack.layers; ++layer) {
    Tensors outputs;
    for (std::int64_t direction = 0; direction < stack.directions; ++direction) {
      const std::int64_t number = layer * stack.directions + direction;
      const auto in_order = [&](const Tensor& steps) {
        return direction == 0 ? steps : flip(steps, 0);
      };
      Tensors first;
      for (const Tensor& state : states)
        first.push_back(state[number].reshape({x.dim(1), states[0].dim(2)}));
      const ScanResult result =
          run_forwards(cell, in_order(x), first, std::span(params).subspan(number * each, each));
      outputs.push_back(in_order(result.outputs[0]));
      for (std::size_t i = 0; i < states.size(); ++i) last[i].push_back(result.state[i]);
    }
    x = cat(outputs, 2);
  }
  Tensors results = {stack.batch_first ? clone(x.transpose(0, 1)) : x};
  for (const Tensors& parts : last) results.push_back(lt::stack(parts));
  return results;
}

}  // namespace

LstmResult lstm(const Input& x, const std::vector<Tensor>& hx, const std::vector<Tensor>& params,
                Flag has_biases, const Dim& num_layers, Flag bidirectional, Flag batch_first) {
  const ops::OpScope scope("lstm", x);
  if (hx.size() != 2)
    ops::fail(ErrorKind::argument, "hx must have the hidden state and the cell, but got " +
                                       std::to_string(hx.size()) + " tensors");
  const Tensors all =
      run_layers({4, lstm_step}, x, hx, params,
                 {has_biases, num_layers.value(), bidirectional ? 2 : 1, batch_first});
  return {all[0], all[1], all[2]};
}

GruResult gru(const Input& x, const Tensor& hx, const std::vector<Tensor>& params, Flag has_biases,
              const Dim& num_layers, Flag bidirectional, Flag batch_first) {
  const ops::OpScope scope("gru", x);
  const Tensors all =
      run_layers({3, gru_step}, x, {hx}, params,
                 {has_biases, num_layers.value(), bidirectional ? 2 : 1, batch_first});
  return {all[0], all[1]};
}

}  // namespace lt
