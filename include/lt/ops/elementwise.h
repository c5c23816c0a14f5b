#pragma once

// Element-wise operators, with PyTorch's broadcasting and type promotion.

#include <lt/tensor.h>

#include <cstdint>
#include <optional>

namespace lt {

enum class Approximate : std::uint8_t { none, tanh };
enum class Rounding : std::uint8_t { trunc, floor };

LT_API Tensor abs(const Input& x);
LT_API Tensor neg(const Input& x);
LT_API Tensor sign(const Input& x);
LT_API Tensor square(const Input& x);
LT_API Tensor reciprocal(const Input& x);
LT_API Tensor sqrt(const Input& x);
LT_API Tensor rsqrt(const Input& x);
LT_API Tensor exp(const Input& x);
LT_API Tensor log(const Input& x);
LT_API Tensor exp2(const Input& x);
LT_API Tensor expm1(const Input& x);
LT_API Tensor log2(const Input& x);
LT_API Tensor log10(const Input& x);
LT_API Tensor log1p(const Input& x);
LT_API Tensor sin(const Input& x);
LT_API Tensor cos(const Input& x);
LT_API Tensor tan(const Input& x);
LT_API Tensor asin(const Input& x);
LT_API Tensor acos(const Input& x);
LT_API Tensor atan(const Input& x);
LT_API Tensor sinh(const Input& x);
LT_API Tensor cosh(const Input& x);
LT_API Tensor asinh(const Input& x);
LT_API Tensor acosh(const Input& x);
LT_API Tensor atanh(const Input& x);
LT_API Tensor erfc(const Input& x);
LT_API Tensor erfinv(const Input& x);
LT_API Tensor lgamma(const Input& x);
/// With `eps`, of `x` clamped to [eps, 1 - eps].
LT_API Tensor logit(const Input& x, std::optional<Real> eps = {});
LT_API Tensor tanh(const Input& x);
LT_API Tensor erf(const Input& x);
LT_API Tensor sigmoid(const Input& x);
LT_API Tensor floor(const Input& x);
LT_API Tensor ceil(const Input& x);
LT_API Tensor round(const Input& x);
LT_API Tensor trunc(const Input& x);
LT_API Tensor isnan(const Input& x);
LT_API Tensor isinf(const Input& x);
LT_API Tensor isfinite(const Input& x);
LT_API Tensor logical_not(const Input& x);
LT_API Tensor bitwise_not(const Input& x);
LT_API Tensor relu(const Input& x);
LT_API Tensor silu(const Input& x);
LT_API Tensor mish(const Input& x);
LT_API Tensor hardswish(const Input& x);
LT_API Tensor hardsigmoid(const Input& x);
LT_API Tensor leaky_relu(const Input& x, Real negative_slope = 0.01);
LT_API Tensor elu(const Input& x, Real alpha = 1.0);
LT_API Tensor celu(const Input& x, Real alpha = 1.0);
LT_API Tensor selu(const Input& x);
LT_API Tensor logsigmoid(const Input& x);
LT_API Tensor hardtanh(const Input& x, Real min_val = -1.0, Real max_val = 1.0);
/// `weight` is one slope for the negative side, or one for each channel, which is dimension 1.
LT_API Tensor prelu(const Input& x, const Tensor& weight);
/// The first half along `dim`, times the sigmoid of the second.
LT_API Tensor glu(const Input& x, Axis dim = -1);
LT_API Tensor softplus(const Input& x, Real beta = 1.0, Real threshold = 20.0);
LT_API Tensor gelu(const Input& x, Approximate approximate = Approximate::none);

LT_API Tensor add(const Operand& x, const Operand& y);
LT_API Tensor sub(const Operand& x, const Operand& y);
LT_API Tensor mul(const Operand& x, const Operand& y);
LT_API Tensor remainder(const Operand& x, const Operand& y);
LT_API Tensor fmod(const Operand& x, const Operand& y);
LT_API Tensor pow(const Operand& x, const Operand& y);
LT_API Tensor atan2(const Operand& x, const Operand& y);
LT_API Tensor hypot(const Operand& x, const Operand& y);
LT_API Tensor logaddexp(const Operand& x, const Operand& y);
LT_API Tensor copysign(const Operand& x, const Operand& y);
LT_API Tensor maximum(const Operand& x, const Operand& y);
LT_API Tensor minimum(const Operand& x, const Operand& y);
LT_API Tensor eq(const Operand& x, const Operand& y);
LT_API Tensor ne(const Operand& x, const Operand& y);
LT_API Tensor less(const Operand& x, const Operand& y);
LT_API Tensor less_equal(const Operand& x, const Operand& y);
LT_API Tensor greater(const Operand& x, const Operand& y);
LT_API Tensor greater_equal(const Operand& x, const Operand& y);
LT_API Tensor logical_and(const Operand& x, const Operand& y);
LT_API Tensor logical_or(const Operand& x, const Operand& y);
LT_API Tensor logical_xor(const Operand& x, const Operand& y);
LT_API Tensor bitwise_and(const Operand& x, const Operand& y);
LT_API Tensor bitwise_or(const Operand& x, const Operand& y);
LT_API Tensor bitwise_xor(const Operand& x, const Operand& y);
LT_API Tensor bitwise_left_shift(const Operand& x, const Operand& y);
LT_API Tensor bitwise_right_shift(const Operand& x, const Operand& y);
/// Without a rounding mode, integers divide to `f32`.
LT_API Tensor div(const Operand& x, const Operand& y, std::optional<Rounding> rounding_mode = {});

LT_API Tensor clamp(const Input& x, const std::optional<Operand>& min = {},
                    const std::optional<Operand>& max = {});
/// `x + weight * (end - x)`, exact at both ends.
LT_API Tensor lerp(const Input& x, const Tensor& end, const Operand& weight);
LT_API Tensor where(const Input& condition, const Operand& x, const Operand& y);
LT_API Tensor masked_fill(const Input& x, const Tensor& mask, const Operand& value);
/// Without a replacement, an infinity becomes the type's largest or lowest number.
LT_API Tensor nan_to_num(const Input& x, Real nan = 0.0, std::optional<Real> posinf = {},
                         std::optional<Real> neginf = {});
/// `|x - y| <= atol + rtol * |y|`.
LT_API Tensor isclose(const Input& x, const Tensor& y, Real rtol = 1e-5, Real atol = 1e-8,
                      Flag equal_nan = false);
/// Evaluates.
LT_API bool allclose(const Input& x, const Tensor& y, Real rtol = 1e-5, Real atol = 1e-8,
                     Flag equal_nan = false);
/// Returns `x` itself if it has that type already.
LT_API Tensor to(const Input& x, DType dtype);

inline Tensor operator-(const Input& x) { return neg(x); }
inline Tensor operator~(const Input& x) { return bitwise_not(x); }
inline Tensor operator!(const Input& x) { return logical_not(x); }

// One side must be a tensor, which keeps these away from arithmetic on `Dim`s.
#define LT_BINARY_OPERATOR(symbol, function)                        \
  inline Tensor operator symbol(const Input& x, const Operand& y) { \
    return function(Operand(x, x.where()), y);                      \
  }                                                                 \
  inline Tensor operator symbol(const Scalar& x, const Input& y) {  \
    return function(Operand(x, y.where()), y);                      \
  }
LT_BINARY_OPERATOR(+, add)
LT_BINARY_OPERATOR(-, sub)
LT_BINARY_OPERATOR(*, mul)
LT_BINARY_OPERATOR(/, div)
LT_BINARY_OPERATOR(%, remainder)
LT_BINARY_OPERATOR(==, eq)
LT_BINARY_OPERATOR(!=, ne)
LT_BINARY_OPERATOR(<, less)
LT_BINARY_OPERATOR(<=, less_equal)
LT_BINARY_OPERATOR(>, greater)
LT_BINARY_OPERATOR(>=, greater_equal)
LT_BINARY_OPERATOR(&, bitwise_and)
LT_BINARY_OPERATOR(|, bitwise_or)
LT_BINARY_OPERATOR(^, bitwise_xor)
LT_BINARY_OPERATOR(<<, bitwise_left_shift)
LT_BINARY_OPERATOR(>>, bitwise_right_shift)
#undef LT_BINARY_OPERATOR

}  // namespace lt
