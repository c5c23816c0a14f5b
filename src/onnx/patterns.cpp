#include "onnx/patterns.h"

#include <lt/ops/create.h>
#include <lt/ops/elementwise.h>
#include <lt/ops/nn.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <variant>

namespace lt::onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// `base * factor`.
struct Scaled {
  Tensor base;
  double factor;
};

/// `query @ keys * scale + mask`, or its softmax along the last dimension. The value's own leading
/// dimensions may since have been reshaped.
struct Scores {
  Tensor query;
  Tensor keys;  ///< With a column for each key.
  double scale = 1;
  Tensor mask{};
  Shape shape{};  ///< What those broadcast to.
  bool is_reshaped = false;
  bool is_normalized = false;
  bool has_no_nan = false;  ///< A row without a visible key gives zeros.
};

struct Convolved {
  Tensor weight;
  std::optional<Tensor> bias;
  std::function<Tensor(const Tensor&, const Tensor&)> convolve;
};

/// The result of a `Sigmoid` node. A loop's next turn may get this value under another number, when
/// `input` has come to mean something else.
struct Gate {
  ValueId input, output;
};

/// `IsNaN` of the value that has this pattern.
struct NanTest {
  std::shared_ptr<const Pattern> tested;
};

}  // namespace

struct Pattern {
  std::variant<Scaled, Scores, Convolved, Gate, NanTest> stage;
};

namespace {

template <class Stage>
const Stage* stage_of(const Call& call, std::size_t i) {
  return call.has(i) && call.value(i).pattern ? std::get_if<Stage>(&call.value(i).pattern->stage)
                                              : nullptr;
}

template <class Stage>
void reach(Value& result, Stage stage) {
  result.pattern = std::make_shared<const Pattern>(Pattern{std::move(stage)});
}

/// Scores that may still be scaled and masked.
const Scores* raw_scores(const Call& call, std::size_t i) {
  const auto* scores = stage_of<Scores>(call, i);
  return scores != nullptr && !scores->is_normalized && !scores->is_reshaped ? scores : nullptr;
}

std::optional<double> real_number(const Call& call, std::size_t i, std::size_t other) {
  const std::optional<Scalar> number = call.operand(i, other).scalar();
  return number && number->dtype() == f64 ? std::optional(number->real()) : std::nullopt;
}

/// The batch of `shape`, and then these two sizes.
Shape with_matrix(Shape shape, const Dim& rows, const Dim& columns) {
  shape.end()[-2] = rows;
  shape.back() = columns;
  return shape;
}

void follow_scaling(const Call& call, bool divides, Value& result) {
  const std::size_t i = !divides && real_number(call, 0, 1) ? 1 : 0;
  const std::optional<double> number = real_number(call, 1 - i, i);
  if (!number || !std::isnormal(*number)) return;
  const double factor = divides ? 1 / *number : *number;
  if (const Scores* scores = raw_scores(call, i); scores != nullptr && !scores->mask.defined()) {
    Scores next = *scores;
    next.scale *= factor;
    reach(result, std::move(next));
  } else {
    reach(result, Scaled{call[i], factor});
  }
}

/// Exporters write SiLU as `x * Sigmoid(x)`.
bool complete_silu(const Call& call, Value& result) {
  const std::vector<ValueId>& ids = call.node().inputs;
  for (const std::size_t i : {0, 1}) {
    const auto* gate = stage_of<Gate>(call, i);
    if (gate == nullptr || gate->output != ids[i] || gate->input != ids[1 - i] ||
        size_of(result.tensor.dtype()) < 4)
      continue;
    result.tensor = silu(call[1 - i]);
    return true;
  }
  return false;
}

void follow_sum(const Call& call, Value& result) {
  const std::size_t i = raw_scores(call, 0) != nullptr ? 0 : 1;
  const Scores* scores = raw_scores(call, i);
  if (scores == nullptr || call[1 - i].dtype() != call[i].dtype()) return;
  Scores next = *scores;
  next.mask = scores->mask.defined() ? scores->mask + call[1 - i] : call[1 - i];
  next.shape = result.tensor.shape();
  reach(result, std::move(next));
}

/// Exporters put 0 in place of the NaN of a row without a visible key. A `Where` that masks scores
/// is left alone: it hides a NaN score, which the kernel's added mask would not.
void follow_choice(const Call& call, Value& result) {
  const auto* scores = stage_of<Scores>(call, 2);
  const auto* test = stage_of<NanTest>(call, 0);
  if (scores == nullptr || !scores->is_normalized || test == nullptr ||
      test->tested != call.value(2).pattern || real_number(call, 1, 2) != 0.0)
    return;
  Scores next = *scores;
  next.has_no_nan = true;
  reach(result, std::move(next));
}

void follow_softmax(const Call& call, Value& result) {
  const auto* scores = stage_of<Scores>(call, 0);
  const std::int64_t rank = result.tensor.rank();
  if (scores == nullptr || scores->is_normalized ||
      axis_in(call.integer("axis", call.version() < 13 ? 1 : -1), rank) != rank - 1)
    return;
  Scores next = *scores;
  next.is_normalized = true;
  reach(result, std::move(next));
}

/// Exporters merge and split the batch and the heads around `bmm`.
void follow_reshape(const Call& call, Value& result) {
  const auto* scores = stage_of<Scores>(call, 0);
  const Shape& shape = result.tensor.shape();
  if (scores == nullptr || shape.size() < 2 || !surely_equal(shape.back(), call[0].dim(-1)) ||
      !surely_equal(shape.end()[-2], call[0].dim(-2)))
    return;
  Scores next = *scores;
  if (scores->mask.defined()) {
    next.is_reshaped = true;
  } else {
    for (Tensor* operand : {&next.query, &next.keys}) {
      const Dim rows = operand->dim(-2);
      const Dim columns = operand->dim(-1);
      *operand = operand->expand(with_matrix(scores->shape, rows, columns))
                     .reshape(with_matrix(shape, rows, columns));
    }
    next.shape = shape;
  }
  reach(result, std::move(next));
}

/// The library's attention gives zeros for a row without a visible key, and `Softmax` gives NaN.
Tensor mask_for(const Scores& scores) {
  Tensor mask = scores.mask.rank() == 0 ? scores.mask.unsqueeze(0) : scores.mask;
  if (scores.has_no_nan) return mask;
  return where((mask != -kInfinity).any(-1, /*keepdim=*/true), mask,
               std::numeric_limits<double>::quiet_NaN());
}

void complete_attention(const Scores& scores, const Call& call, Value& result) {
  const frontend::NamedCall named = call.renamed("Attention");
  const Shape& shape = scores.shape;
  const Dim width = scores.query.dim(-1);
  Tensor values = call[1];
  if (scores.is_reshaped) {
    const Shape weights = call[0].shape();
    const Shape outer = with_matrix(result.tensor.shape(), weights.end()[-2], weights.back());
    if (!std::ranges::equal(outer, weights, surely_equal)) return;
    values = values.expand(with_matrix(weights, values.dim(-2), values.dim(-1)))
                 .reshape(with_matrix(shape, values.dim(-2), values.dim(-1)));
  }
  const Tensor attended = scaled_dot_product_attention(
      scores.query.expand(with_matrix(shape, shape.end()[-2], width)),
      scores.keys.expand(with_matrix(shape, scores.keys.dim(-2), shape.back())).transpose(-1, -2),
      values, scores.mask.defined() ? std::optional(mask_for(scores)) : std::nullopt,
      /*is_causal=*/false, scores.scale);
  result.tensor = attended.reshape(result.tensor.shape());
}

void follow_product(const Call& call, Value& result) {
  if (call[0].rank() < 2 || call[1].rank() < 2 || !is_floating(result.tensor.dtype())) return;
  if (const auto* scores = stage_of<Scores>(call, 0); scores != nullptr && scores->is_normalized)
    return complete_attention(*scores, call, result);
  const auto unscaled = [&](std::size_t i) {
    const auto* scaled = stage_of<Scaled>(call, i);
    return scaled != nullptr ? *scaled : Scaled{call[i], 1};
  };
  const Scaled query = unscaled(0);
  const Scaled keys = unscaled(1);
  // A product with a weight is a layer, for which the matmul's prepacking is better.
  if (!call.value(1).is_constant)
    reach(result,
          Scores{query.base, keys.base, query.factor * keys.factor, {}, result.tensor.shape()});
}

void fold_batch_norm(const Call& call, Value& result) {
  const auto* convolved = stage_of<Convolved>(call, 0);
  const auto is_per_channel = [&](const Value& input) {
    return input.is_constant && input.tensor.rank() == 1;
  };
  if (convolved == nullptr || !call.is_only_reader(0) || call.flag("training_mode") ||
      call.output_count() > 1 || size_of(result.tensor.dtype()) < 4 ||
      !std::ranges::all_of(std::span(call.inputs()).subspan(1), is_per_channel))
    return;
  const DType dtype = result.tensor.dtype();
  const Tensor factor = call[1].to(dtype) * rsqrt(call[4].to(dtype) + call.real("epsilon", 1e-5));
  Shape per_filter = std::vector<Dim>(convolved->weight.rank(), 1);
  per_filter[0] = factor.dim(0);
  const Tensor offset = convolved->bias ? *convolved->bias - call[3] : -call[3];
  result.tensor = convolved->convolve(convolved->weight * factor.reshape(per_filter),
                                      (offset * factor + call[2]).to(dtype));
}

}  // namespace

void follow_pattern(std::string_view op, const Call& call, Value& result) {
  // The attribute is that of the old broadcasting.
  const bool broadcasts_plainly = call.attribute("axis") == nullptr;
  if (result.is_constant || result.numbers || result.pattern) return;
  if (op == "Sigmoid") return reach(result, Gate{call.node().inputs[0], call.node().outputs[0]});
  if (op == "Mul" && complete_silu(call, result)) return;
  if ((op == "Mul" || op == "Div") && broadcasts_plainly)
    return follow_scaling(call, op == "Div", result);
  if (op == "Add" && broadcasts_plainly) return follow_sum(call, result);
  if (op == "Where") return follow_choice(call, result);
  if (op == "Softmax") return follow_softmax(call, result);
  if (op == "Reshape") return follow_reshape(call, result);
  if (op == "MatMul") return follow_product(call, result);
  if (op == "BatchNormalization") return fold_batch_norm(call, result);
  if (op == "IsNaN" && call.value(0).pattern) reach(result, NanTest{call.value(0).pattern});
}

void note_convolution(Value& result, Tensor weight, std::optional<Tensor> bias,
                      std::function<Tensor(const Tensor&, const Tensor&)> convolve) {
  reach(result, Convolved{std::move(weight), std::move(bias), std::move(convolve)});
}

}  // namespace lt::onnx
