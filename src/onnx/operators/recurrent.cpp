// RNN, GRU and LSTM. They have more options than `lt::gru` and `lt::lstm`, and so are scans of
// their own.

#include "onnx/operators/common.h"
#include "onnx/operators/integer_products.h"

namespace lt::onnx {
namespace {

using Tensors = std::vector<Tensor>;

/// An activation by name, on an input that is clipped first.
struct Activation {
  Tensor operator()(const Tensor& given) const {
    const Tensor x = limit < kInfinity ? clamp(given, -limit, limit) : given;
    if (name == "Sigmoid") return sigmoid(x);
    if (name == "Tanh") return tanh(x);
    if (name == "Relu") return relu(x);
    if (name == "Affine") return x * alpha + beta;
    if (name == "LeakyRelu") return leaky_relu(x, alpha);
    if (name == "ThresholdedRelu") return where(x >= alpha, x, 0);
    if (name == "ScaledTanh") return tanh(x * beta) * alpha;
    if (name == "HardSigmoid") return clamp(x * alpha + beta, 0, 1);
    if (name == "Elu") return elu(x, alpha);
    if (name == "Softsign") return x / (abs(x) + 1);
    if (name == "Softplus") return softplus(x);
    fail(ErrorKind::unsupported, "the activation " + name + " is not supported");
  }

  std::string name;
  double limit = kInfinity, alpha = 1, beta = 0;
};

/// Those of all directions. Each takes the next alpha and beta only if it has a use for them.
std::vector<Activation> activations_of(const Call& call, std::span<const std::string_view> defaults,
                                       std::int64_t directions) {
  const Attribute* names = call.attribute("activations");
  const auto next = [&](std::string_view list, std::size_t& used, double otherwise) {
    const Attribute* given = call.attribute(list);
    return given != nullptr && used < given->reals.size() ? given->reals[used++] : otherwise;
  };
  std::vector<Activation> all;
  for (std::size_t i = 0, alphas = 0, betas = 0; i < defaults.size() * directions; ++i) {
    Activation& own = all.emplace_back(Activation{names != nullptr && i < names->texts.size()
                                                      ? names->texts[i]
                                                      : std::string(defaults[i % defaults.size()]),
                                                  call.real("clip", kInfinity)});
    const bool is_hard = own.name == "HardSigmoid";
    if (own.name == "LeakyRelu") own.alpha = next("activation_alpha", alphas, 0.01);
    if (own.name == "Elu" || own.name == "ThresholdedRelu")
      own.alpha = next("activation_alpha", alphas, 1);
    if (is_hard || own.name == "Affine" || own.name == "ScaledTanh") {
      own.alpha = next("activation_alpha", alphas, is_hard ? 0.2 : 1);
      own.beta = next("activation_beta", betas, is_hard ? 0.5 : 0);
    }
  }
  return all;
}

/// `x` times one direction of `DynamicQuantizeLSTM`'s input 1 or 2, which has a column for each
/// sum.
Tensor quantized_projection(const Call& call, const Tensor& x, std::size_t weight,
                            std::int64_t number) {
  const std::size_t scale = 6 + (2 * weight);
  return scaled_integer_product(
      quantized_dynamically(x),
      QuantizedTensor(call[weight][number], call[scale][number], call[scale + 1][number], -1));
}

/// One direction's part of the node's inputs.
struct Direction {
  /// The hidden state's contribution to some gates, as [batch, count, width].
  Tensor recurrence(const Tensor& hidden, std::int64_t first, std::int64_t count) const {
    const Dim width = hidden.dim(1);
    // An LSTM asks for all of its gates at once.
    if (is_quantized)
      return (quantized_projection(*call, hidden, 2, number) + bias).unflatten(1, {count, width});
    return linear(hidden, weight.narrow(0, width * first, width * count),
                  bias.narrow(0, width * first, width * count))
        .unflatten(1, {count, width});
  }

  const Call* call;
  std::int64_t number;
  Tensor weight, bias;
  std::span<const Activation> activations;
  bool is_quantized;
};

struct Cell {
  std::int64_t gates;
  std::size_t states;
  std::span<const std::string_view> activations;
  /// The next state, from the input's contribution to each gate.
  Tensors (*step)(const Direction&, const Tensors& input, const Tensors& state);
  bool is_quantized = false;
};

Tensors rnn_step(const Direction& own, const Tensors& input, const Tensors& state) {
  return {own.activations[0](input[0] + own.recurrence(state[0], 0, 1).select(1, 0))};
}

Tensors gru_step(const Direction& own, const Tensors& input, const Tensors& state) {
  const bool resets_afterwards = own.call->flag("linear_before_reset");
  const Tensors hidden = own.recurrence(state[0], 0, resets_afterwards ? 3 : 2).unbind(1);
  const Tensor update = own.activations[0](input[0] + hidden[0]);
  const Tensor reset = own.activations[0](input[1] + hidden[1]);
  const Tensor candidate = own.activations[1](
      input[2] + (resets_afterwards ? reset * hidden[2]
                                    : own.recurrence(reset * state[0], 2, 1).select(1, 0)));
  return {candidate + update * (state[0] - candidate)};
}

/// The gates are input, output, forget and cell.
Tensors lstm_step(const Direction& own, const Tensors& input, const Tensors& state) {
  const Tensors hidden = own.recurrence(state[0], 0, 4).unbind(1);
  const auto gate = [&](int i, const Tensor& cell) {
    const Tensor total = input[i] + hidden[i];
    return own.activations[0](
        own.call->has(7) ? total + cell * (*own.call)[7][own.number].view({3, cell.dim(1)})[i]
                         : total);
  };
  const Tensor opening = gate(0, state[1]);
  const Tensor kept = own.call->flag("input_forget") ? 1 - opening : gate(2, state[1]);
  const Tensor cell = kept * state[1] + opening * own.activations[1](input[3] + hidden[3]);
  Activation squash = own.activations[2];
  squash.limit = kInfinity;
  return {gate(1, cell) * squash(cell), cell};
}

/// `x` is [steps, batch, features]. Past the end of its sequence, an example keeps its state and
/// gives zeros.
ScanResult run_direction(const Call& call, const Cell& cell, const Tensor& x, std::int64_t number,
                         std::span<const Activation> activations) {
  const bool is_backwards = number == 1 || call.text("direction") == "reverse";
  const Tensor time = arange(x.dim(0)).view({x.dim(0), 1, 1});
  const Tensor lengths = call.has(4) ? call[4].reshape({x.dim(1), 1}).to(i64) : Tensor();
  // All examples begin at the first step, backwards too. That matters in the quantised form, where
  // the states of a step share one scale.
  const auto in_order = [&](const Tensor& steps) {
    if (!is_backwards) return steps;
    if (!lengths.defined()) return flip(steps, 0);
    const Tensor last = minimum(lengths, full({}, x.dim(0), i64)) - 1;
    return gather(steps, 0, where(time <= last, last - time, time).expand(steps.shape()));
  };
  const Shape shape = {x.dim(1), call[2].dim(cell.is_quantized ? 1 : 2)};
  const Shape halves = {2, shape[1] * cell.gates};
  const Tensor biases =
      call.has(3) ? widened(call[3][number]).reshape(halves) : zeros(halves, x.dtype());
  const Direction own{&call,     number,      widened(call[2][number]),
                      biases[1], activations, cell.is_quantized};
  Tensors first;
  for (std::size_t i = 5; i < 5 + cell.states; ++i)
    first.push_back(call.has(i)
                        ? widened(call[i].select(call.integer("layout", 0), number)).reshape(shape)
                        : zeros(shape, x.dtype()));
  // The inputs of all steps make one large product. Steps that no example reaches set no scale.
  const Tensor inputs = cell.is_quantized && lengths.defined()
                            ? where(any(time < lengths, 1, /*keepdim=*/true), in_order(x), 0)
                            : in_order(x);
  const Tensor projected = cell.is_quantized
                               ? quantized_projection(call, inputs, 1, number) + biases[0]
                               : linear(inputs, widened(call[1][number]), biases[0]);
  Tensors sequences = {projected.unflatten(2, {cell.gates, shape[1]})};
  if (lengths.defined()) sequences.insert(sequences.end(), {time < lengths, time <= lengths});
  const auto step = [&](const Tensors& state, const Tensors& slices) {
    // The scale is that of the previous step's output, which has zeros for finished examples.
    Tensors previous = state;
    if (cell.is_quantized && lengths.defined()) previous[0] = where(slices[2], state[0], 0);
    Tensors next = cell.step(own, slices[0].unbind(1), previous);
    if (!lengths.defined()) return ScanResult{next, {next[0]}};
    const Tensor output = where(slices[1], next[0], 0);
    for (std::size_t i = 0; i < next.size(); ++i) next[i] = where(slices[1], next[i], state[i]);
    return ScanResult{next, {output}};
  };
  ScanResult result = scan(step, first, sequences);
  result.outputs[0] = in_order(result.outputs[0]);
  return result;
}

template <const Cell& Kind>
Values recurrent(const Call& call) {
  for (const std::size_t i : {0, 1, 2}) require_rank(call[i], 3);
  const bool batch_first = call.flag("layout");
  const std::int64_t directions = call.text("direction") == "bidirectional" ? 2 : 1;
  const std::vector<Activation> activations = activations_of(call, Kind.activations, directions);
  const Tensor x = widened(batch_first ? call[0].transpose(0, 1) : call[0]);
  std::vector<Tensors> parts(1 + Kind.states);
  for (std::int64_t number = 0; number < directions; ++number) {
    const ScanResult result = run_direction(
        call, Kind, x, number, std::span(activations).subspan(number * Kind.activations.size()));
    parts[0].push_back(result.outputs[0]);
    for (std::size_t i = 0; i < Kind.states; ++i) parts[1 + i].push_back(result.state[i]);
  }
  Values results = stack(parts[0], 2)
                       .permute(batch_first ? Dims{1, 0, 2, 3} : Dims{0, 2, 1, 3})
                       .to(call[0].dtype());
  for (std::size_t i = 1; i < parts.size(); ++i)
    results.emplace_back(stack(parts[i], batch_first ? 1 : 0).to(call[0].dtype()));
  return results;
}

constexpr std::array<std::string_view, 3> kActivations = {"Sigmoid", "Tanh", "Tanh"};
constexpr Cell kRnn{1, 1, std::span(kActivations).last(1), rnn_step};
constexpr Cell kGru{3, 1, std::span(kActivations).first(2), gru_step};
constexpr Cell kLstm{4, 2, kActivations, lstm_step};
constexpr Cell kQuantizedLstm{4, 2, kActivations, lstm_step, true};

constexpr std::array kOperators = {
    Operator{"GRU", recurrent<kGru>,
             "linear_before_reset activation_alpha activation_beta activations clip hidden_size "
             "layout=0|1 output_sequence direction=forward|reverse|bidirectional"},
    Operator{"LSTM", recurrent<kLstm>,
             "input_forget activation_alpha activation_beta activations clip hidden_size "
             "layout=0|1 output_sequence direction=forward|reverse|bidirectional"},
    Operator{"RNN", recurrent<kRnn>,
             "activation_alpha activation_beta activations clip hidden_size layout=0|1 "
             "output_sequence direction=forward|reverse|bidirectional"},
    Operator{"com.microsoft.DynamicQuantizeLSTM", recurrent<kQuantizedLstm>,
             "input_forget activation_alpha activation_beta activations clip hidden_size "
             "direction=forward|reverse|bidirectional"},
};

}  // namespace

std::span<const Operator> recurrent_operators() { return kOperators; }

}  // namespace lt::onnx
