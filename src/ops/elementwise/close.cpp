#include <lt/ops/elementwise.h>

#include "ops/arguments.h"

namespace lt {

Tensor isclose(const Input& x, const Tensor& y, Real rtol, Real atol, Flag equal_nan) {
  const ops::OpScope scope("isclose", x);
  ops::require_same_type(x, y);
  if (rtol.value() < 0 || atol.value() < 0)
    ops::fail(ErrorKind::value, "the tolerances must not be negative");
  const Tensor wanted = y.to(ops::as_real(y.dtype()));
  const Tensor error = abs(x.to(wanted.dtype()) - wanted);
  const Tensor close =
      (x == y) | (isfinite(error) & (error <= abs(wanted * rtol.value()) + atol.value()));
  return equal_nan ? close | (isnan(x) & isnan(y)) : close;
}

bool allclose(const Input& x, const Tensor& y, Real rtol, Real atol, Flag equal_nan) {
  const ops::OpScope scope("allclose", x);
  return isclose(x, y, rtol, atol, equal_nan).all().item<bool>();
}

}  // namespace lt
