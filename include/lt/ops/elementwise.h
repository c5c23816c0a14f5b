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
LT_API Tensor square(const Input& x);
LT_API Tensor reciprocal(const Input& x);
LT_API Tensor sqrt(const Input& x);
LT_API Tensor rsqrt(const Input& x);
LT_API Tensor exp(const Input& x);
LT_API Tensor log(const Input& x);
LT_API Tensor tanh(const Input& x);
LT_API Tensor erf(const Input& x);
LT_API Tensor sigmoid(const Input& x);
LT_API Tensor floor(const Input& x);
LT_API Tensor ceil(const Input& x);
LT_API Tensor round(const Input& x);
LT_API Tensor trunc(const Input& x);
LT_API Tensor isnan(const Input& x);
LT_API Tensor logical_not(const Input& x);
LT_API Tensor bitwise_not(const Input& x);
LT_API Tensor relu(const Input& x);
LT_API Tensor silu(const Input& x);
LT_API Tensor gelu(const Input& x, Approximate approximate = Approximate::none);

LT_API Tensor add(const Operand& x, const Operand& y);
LT_API Tensor sub(const Operand& x, const Operand& y);
LT_API Tensor mul(const Operand& x, const Operand& y);
LT_API Tensor remainder(const Operand& x, const Operand& y);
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
/// Without a rounding mode, integers divide to `f32`.
LT_API Tensor div(const Operand& x, const Operand& y, std::optional<Rounding> rounding_mode = {});

LT_API Tensor clamp(const Input& x, const std::optional<Operand>& min = {},
                    const std::optional<Operand>& max = {});
LT_API Tensor where(const Input& condition, const Operand& x, const Operand& y);
LT_API Tensor masked_fill(const Input& x, const Tensor& mask, const Operand& value);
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
#undef LT_BINARY_OPERATOR

}  // namespace lt
