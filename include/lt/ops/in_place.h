#pragma once

// Writes. Each returns the tensor that it wrote. A source that overlaps `x` is read first.

#include <lt/tensor.h>

namespace lt {

LT_API Tensor add_(const Input& x, const Operand& y);
LT_API Tensor sub_(const Input& x, const Operand& y);
LT_API Tensor mul_(const Input& x, const Operand& y);
LT_API Tensor div_(const Input& x, const Operand& y);
LT_API Tensor bitwise_and_(const Input& x, const Operand& y);
LT_API Tensor bitwise_or_(const Input& x, const Operand& y);
LT_API Tensor bitwise_xor_(const Input& x, const Operand& y);
/// Broadcasts `y` to the shape of `x` and converts it to the type of `x`.
LT_API Tensor copy_(const Input& x, const Tensor& y);
/// `value` is a number or a 0-d tensor.
LT_API Tensor fill_(const Input& x, const Operand& value);

LT_API Tensor clamp_(const Input& x, const std::optional<Operand>& min = {},
                     const std::optional<Operand>& max = {});
LT_API Tensor masked_fill_(const Input& x, const Tensor& mask, const Operand& value);
LT_API Tensor index_copy_(const Input& x, Axis dim, const Tensor& index, const Tensor& source);
LT_API Tensor scatter_add_(const Input& x, Axis dim, const Tensor& index, const Tensor& source);

inline Tensor operator+=(const Input& x, const Operand& y) { return add_(x, y); }
inline Tensor operator-=(const Input& x, const Operand& y) { return sub_(x, y); }
inline Tensor operator*=(const Input& x, const Operand& y) { return mul_(x, y); }
inline Tensor operator/=(const Input& x, const Operand& y) { return div_(x, y); }
inline Tensor operator&=(const Input& x, const Operand& y) { return bitwise_and_(x, y); }
inline Tensor operator|=(const Input& x, const Operand& y) { return bitwise_or_(x, y); }
inline Tensor operator^=(const Input& x, const Operand& y) { return bitwise_xor_(x, y); }

}  // namespace lt
