#include <lt/ops/elementwise.h>
#include <lt/ops/in_place.h>
#include <lt/ops/view.h>

#include "ops/arguments.h"

namespace lt {

using ops::OpScope;
using ops::View;

namespace {

Tensor assign(const Tensor& x, const Operand& source) {
  const View& self = View::of(x);
  if (source.is_tensor()) ops::require_broadcasts(source.tensor().shape(), self.layout.sizes);
  self.write(ops::value_of(ops::operand_as(source, self.dtype, self.dtype, self.layout.sizes)));
  return x;
}

/// Writes an operator's result to `x`, which must be able to hold its kind of type.
Tensor assign_result(const Tensor& x, const Tensor& result) {
  const DType type = result.dtype();
  if (is_floating(type) ? !is_floating(x.dtype()) : x.dtype() == boolean && type != boolean) {
    ops::fail(ErrorKind::type, "a result of type " + std::string(to_string(type)) +
                                   " cannot be written to " + ops::describe(x));
  }
  return assign(x, result);
}

template <class Compute>
Tensor update(std::string_view name, const Input& x, const Operand& y, const Compute& compute) {
  const OpScope scope(name, x);
  // Expanding settles the shape, but would raise a 0-d tensor's say in the type.
  const bool shaped = y.is_tensor() && y.tensor().rank() > 0;
  return assign_result(x, compute(x, shaped ? Operand(expand(y.tensor(), x.shape())) : y));
}

}  // namespace

Tensor add_(const Input& x, const Operand& y) { return update("add_", x, y, add); }
Tensor sub_(const Input& x, const Operand& y) { return update("sub_", x, y, sub); }
Tensor mul_(const Input& x, const Operand& y) { return update("mul_", x, y, mul); }

Tensor div_(const Input& x, const Operand& y) {
  return update("div_", x, y, [](const Operand& a, const Operand& b) { return div(a, b); });
}

Tensor bitwise_and_(const Input& x, const Operand& y) {
  return update("bitwise_and_", x, y, bitwise_and);
}

Tensor bitwise_or_(const Input& x, const Operand& y) {
  return update("bitwise_or_", x, y, bitwise_or);
}

Tensor bitwise_xor_(const Input& x, const Operand& y) {
  return update("bitwise_xor_", x, y, bitwise_xor);
}

Tensor copy_(const Input& x, const Tensor& y) {
  const OpScope scope("copy_", x);
  return assign(x, View::of(x).cell->device == View::of(y).cell->device ? y : y.to(x.device()));
}

Tensor fill_(const Input& x, const Operand& value) {
  const OpScope scope("fill_", x);
  ops::require_single(value, View::of(x).dtype);
  return assign(x, value);
}

Tensor clamp_(const Input& x, const std::optional<Operand>& min,
              const std::optional<Operand>& max) {
  const OpScope scope("clamp_", x);
  return assign_result(x, clamp(x, min, max));
}

Tensor masked_fill_(const Input& x, const Tensor& mask, const Operand& value) {
  const OpScope scope("masked_fill_", x);
  return assign(x, masked_fill(x, expand(mask, x.shape()), value));
}

}  // namespace lt
