#include "onnx/narrow_integers.h"
#include "onnx/operators/common.h"
#include "onnx/reading/onnx_file.h"

namespace lt::onnx {
namespace {

template <Tensor (*Function)(const Input&)>
Values unary(const Call& call) {
  return Function(call[0]);
}

using Binary = Tensor (*)(const Operand&, const Operand&);

Tensor applied(Binary function, const Call& call) {
  if (call.attribute("axis") == nullptr) return function(call.operand(0, 1), call.operand(1, 0));
  // Before operator set 7, the second operand's dimensions could start at an axis of the first.
  Tensor y = call[1];
  while (y.rank() < call[0].rank() - axis_in(call.integer("axis"), call[0].rank()))
    y = y.unsqueeze(-1);
  return function(call[0], y);
}

template <Binary Function>
Values binary(const Call& call) {
  return applied(Function, call);
}

template <Binary Function>
Values variadic(const Call& call) {
  Tensor result = call[0];
  for (const Tensor& next : call.tensors(1)) result = Function(result, next);
  return result;
}

bool is_real(const Operand& x) {
  return is_floating(x.is_tensor() ? x.tensor().dtype() : x.scalar().value_or(0).dtype());
}

Tensor divided(const Operand& x, const Operand& y) {
  return is_real(x) ? div(x, y) : div(x, y, Rounding::trunc);
}

Values power(const Call& call) {
  const Tensor x = call[0];
  if (!is_floating(x.dtype()))
    return pow(is_floating(call[1].dtype()) ? x.to(f64) : x, call[1]).to(x.dtype());
  // A known exponent, of whatever type, can become products or a root.
  const Value& y = call.value(1);
  if (y.numbers && y.numbers->size() == 1 && y.numbers->front().is_constant() &&
      y.tensor.rank() <= x.rank())
    return pow(x, y.numbers->front().value());
  return applied(pow, call).to(x.dtype());
}

Values mean_of(const Call& call) { return variadic<add>(call)[0].tensor / call.inputs().size(); }
Values modulo(const Call& call) {
  return applied(call.flag("fmod") ? static_cast<Binary>(fmod) : static_cast<Binary>(remainder),
                 call);
}
Values shifted(const Call& call) {
  return applied(call.text("direction") == "LEFT" ? bitwise_left_shift : bitwise_right_shift, call);
}
Values chosen(const Call& call) { return where(call[0], call.operand(1, 2), call.operand(2, 1)); }
Values cast(const Call& call) {
  const DType dtype = call.has(1) ? call[1].dtype() : call.dtype("to", call[0].dtype());
  const int bits = call.has(1) ? call.value(1).narrow_bits : narrow_bits_of(call.integer("to", 0));
  // What is known of the value stays known.
  if (dtype == call[0].dtype() && bits == call.value(0).narrow_bits) return call.value(0);
  return bits != 0 ? narrowed(call[0], dtype, bits) : Value(call[0].to(dtype));
}

Values clipped(const Call& call) {
  const auto limit = [&](std::size_t i, std::string_view name) -> std::optional<Operand> {
    if (call.has(i)) return call.operand(i, 0);
    const double number = call.real(name, kInfinity);
    // The old attributes may hold the ends of f32, whatever the type is.
    if (std::abs(number) >= detail::traits_of(call[0].dtype()).highest) return {};
    return number;
  };
  const std::optional<Operand> low = limit(1, "min");
  const std::optional<Operand> high = limit(2, "max");
  return low || high ? clamp(call[0], low, high).to(call[0].dtype()) : call[0];
}

Values is_infinite(const Call& call) {
  const Tensor x = call[0];
  return ((x == kInfinity) & call.flag("detect_positive", true)) |
         ((x == -kInfinity) & call.flag("detect_negative", true));
}

/// An activation as a formula of the widened input.
template <Tensor (*Formula)(const Tensor&, const Call&)>
Values activation(const Call& call) {
  return Formula(widened(call[0]), call).to(call[0].dtype());
}

Tensor celu_of(const Tensor& x, const Call& call) { return celu(x, call.real("alpha", 1)); }
Tensor elu_of(const Tensor& x, const Call& call) { return elu(x, call.real("alpha", 1)); }
Tensor leaky_relu_of(const Tensor& x, const Call& call) {
  return leaky_relu(x, call.real("alpha", 0.01));
}
Tensor softplus_of(const Tensor& x, const Call& /*call*/) { return softplus(x); }
Tensor softsign_of(const Tensor& x, const Call& /*call*/) { return x / (abs(x) + 1); }
Tensor swish_of(const Tensor& x, const Call& call) {
  return x * sigmoid(x * call.real("alpha", 1));
}
Tensor swiglu_of(const Tensor& x, const Call& call) { return swish_of(x, call) * call[1]; }
Tensor thresholded_of(const Tensor& x, const Call& call) {
  return where(x > call.real("alpha", 1), x, 0);
}
Tensor selu_of(const Tensor& x, const Call& call) {
  return elu(x, call.real("alpha", 1.67326319217681884765625)) *
         call.real("gamma", 1.05070102214813232421875);
}
Tensor hard_sigmoid_of(const Tensor& x, const Call& call) {
  return clamp(x * call.real("alpha", 0.2) + call.real("beta", 0.5), 0, 1);
}
Tensor gelu_of(const Tensor& x, const Call& call) {
  return gelu(x, call.text("approximate") == "tanh" ? Approximate::tanh : Approximate::none);
}
Tensor geglu_of(const Tensor& x, const Call& call) { return gelu_of(x, call) * call[1]; }

Tensor shrink_of(const Tensor& x, const Call& call) {
  const double limit = call.real("lambd", 0.5);
  const double bias = call.real("bias", 0);
  return where(x < -limit, x + bias, where(x > limit, x - bias, 0));
}

Tensor prelu_of(const Tensor& x, const Call& call) {
  const bool is_per_channel = call.version() < 7 && call[1].rank() == 1 && x.rank() > 1;
  return where(x < 0, x * (is_per_channel ? along(call[1], 1, x.rank()) : call[1]), x);
}

constexpr std::array kOperators = {
    Operator{"Abs", unary<abs>},
    Operator{"Acos", unary<acos>},
    Operator{"Acosh", unary<acosh>},
    Operator{"Asin", unary<asin>},
    Operator{"Asinh", unary<asinh>},
    Operator{"Atan", unary<atan>},
    Operator{"Atanh", unary<atanh>},
    Operator{"BitwiseNot", unary<bitwise_not>},
    Operator{"Ceil", unary<ceil>},
    Operator{"Cos", unary<cos>},
    Operator{"Cosh", unary<cosh>},
    Operator{"Erf", unary<erf>},
    Operator{"Exp", unary<exp>},
    Operator{"Expm1", unary<expm1>},
    Operator{"Floor", unary<floor>},
    Operator{"HardSwish", unary<hardswish>},
    Operator{"IsNaN", unary<isnan>},
    Operator{"Log", unary<log>},
    Operator{"Log1p", unary<log1p>},
    Operator{"Mish", unary<mish>},
    Operator{"Neg", unary<neg>},
    Operator{"Not", unary<logical_not>},
    Operator{"Reciprocal", unary<reciprocal>},
    Operator{"Relu", unary<relu>},
    Operator{"Round", unary<round>},
    Operator{"Sigmoid", unary<sigmoid>},
    Operator{"Sign", unary<sign>},
    Operator{"Sin", unary<sin>},
    Operator{"Sinh", unary<sinh>},
    Operator{"Sqrt", unary<sqrt>},
    Operator{"Tan", unary<tan>},
    Operator{"Tanh", unary<tanh>},
    Operator{"Add", binary<add>, "axis broadcast"},
    Operator{"Sub", binary<sub>, "axis broadcast"},
    Operator{"Mul", binary<mul>, "axis broadcast"},
    Operator{"Div", binary<divided>, "axis broadcast"},
    Operator{"And", binary<logical_and>, "axis broadcast"},
    Operator{"Or", binary<logical_or>, "axis broadcast"},
    Operator{"Xor", binary<logical_xor>, "axis broadcast"},
    Operator{"Equal", binary<eq>, "axis broadcast"},
    Operator{"Less", binary<less>, "axis broadcast"},
    Operator{"Greater", binary<greater>, "axis broadcast"},
    Operator{"LessOrEqual", binary<less_equal>},
    Operator{"GreaterOrEqual", binary<greater_equal>},
    Operator{"BitwiseAnd", binary<bitwise_and>},
    Operator{"BitwiseOr", binary<bitwise_or>},
    Operator{"BitwiseXor", binary<bitwise_xor>},
    Operator{"Pow", power, "axis broadcast"},
    Operator{"Mod", modulo, "fmod"},
    Operator{"BitShift", shifted, "direction=LEFT|RIGHT"},
    Operator{"Sum", variadic<add>},
    Operator{"Max", variadic<maximum>},
    Operator{"Min", variadic<minimum>},
    Operator{"Mean", mean_of},
    Operator{"Where", chosen},
    Operator{"Cast", cast, "to saturate round_mode"},
    Operator{"CastLike", cast, "saturate round_mode"},
    Operator{"Clip", clipped, "min max"},
    Operator{"IsInf", is_infinite, "detect_negative detect_positive"},
    Operator{"Celu", activation<celu_of>, "alpha"},
    Operator{"Elu", activation<elu_of>, "alpha"},
    Operator{"GeGLU", activation<geglu_of>, "approximate=none|tanh"},
    Operator{"Gelu", activation<gelu_of>, "approximate=none|tanh"},
    Operator{"HardSigmoid", activation<hard_sigmoid_of>, "alpha beta"},
    Operator{"LeakyRelu", activation<leaky_relu_of>, "alpha"},
    Operator{"PRelu", activation<prelu_of>},
    Operator{"Selu", activation<selu_of>, "alpha gamma"},
    Operator{"Shrink", activation<shrink_of>, "bias lambd"},
    Operator{"Softplus", activation<softplus_of>},
    Operator{"Softsign", activation<softsign_of>},
    Operator{"SwiGLU", activation<swiglu_of>, "alpha"},
    Operator{"Swish", activation<swish_of>, "alpha"},
    Operator{"ThresholdedRelu", activation<thresholded_of>, "alpha"},
};

}  // namespace

std::span<const Operator> elementwise_operators() { return kOperators; }

}  // namespace lt::onnx
