#include <lt/ops/create.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "ops/data_sizes.h"
#include "ops/indexing/indexing.h"
#include "record/devices.h"
#include "runtime/process/settings.h"

namespace lt {

using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::to_tensor;

namespace {

constexpr std::string_view kDirection = "the step must lead from the start towards the end";

/// How many of `start`, `start + step`, ... come before `end`.
Dim integer_length(const Dim& start, const Dim& end, const Dim& step) {
  const auto got = [&] {
    return to_string(start) + " to " + to_string(end) + " by " + to_string(step);
  };
  ops::require({ops::Relation::unequal, step, 0, "the step must not be 0", ErrorKind::value}, got);
  const Dim sign = step.min() >= 0 ? 1 : min(max(step, -1), 1);
  ops::require({ops::Relation::at_most, start * sign, end * sign, kDirection, ErrorKind::value},
               got);
  return step.is_constant() ? -((start - end) / step)
                            : (((end - start) * sign - 1) / max(step * sign, 1)) + 1;
}

/// The same where some are real and some symbols, which takes a kernel to work out.
Dim measured_length(const Scalar& start, const Scalar& end, const Scalar& step) {
  const auto largest = [](const Scalar& x) {
    return x.dtype() == f64 ? std::abs(x.real())
                            : std::max(-static_cast<double>(x.integer().min()),
                                       static_cast<double>(x.integer().max()));
  };
  if (step.dtype() != f64)
    ops::require(
        {ops::Relation::unequal, step.integer(), 0, "the step must not be 0", ErrorKind::value});
  const double most =
      std::ceil((largest(start) + largest(end)) / (step.dtype() == f64 ? largest(step) : 1));
  const auto real = [](const Scalar& x) { return Expr::argument(x, f64, {}); };
  const Expr steps = (real(end) - real(start)) / real(step);
  // Rounded away from 0, so that a step in the wrong direction gives a size that is refused.
  const Expr count =
      select(steps < steps.like(0), apply(prim::floor, steps), apply(prim::ceil, steps));
  return ops::measured(count.to(i64), 0, static_cast<std::int64_t>(most < 0x1p62 ? most : 0x1p62));
}

Dim real_length(const Scalar& start, const Scalar& end, const Scalar& step) {
  if (step.integer().is_constant() && step.real() == 0)
    fail(ErrorKind::value, "the step must not be 0");
  if (!start.integer().is_constant() || !end.integer().is_constant() ||
      !step.integer().is_constant())
    return measured_length(start, end, step);
  const double steps = (end.real() - start.real()) / step.real();
  if (steps < 0) fail(ErrorKind::value, kDirection);
  if (!std::isfinite(steps) || steps >= 0x1p62)
    fail(ErrorKind::bound, "the range must be finite, with a length that fits 64 bits");
  return static_cast<std::int64_t>(std::ceil(steps));
}

}  // namespace

Tensor from_bytes(std::span<const std::byte> bytes, DType dtype, const Shape& shape,
                  Location where) {
  const OpScope scope("tensor", where);
  record::check_limits(dtype, shape);
  const ir::TensorType type{dtype, shape};
  const Dim count = ir::product(shape);
  const std::size_t given = bytes.size() / size_of(dtype);
  if (bytes.size() % size_of(dtype) != 0 || (count.is_constant() && count != given)) {
    const bool whole = bytes.size() % size_of(dtype) == 0;
    fail(ErrorKind::shape,
         to_string(type) + " needs " + to_string(count) + " elements, but got " +
             (whole ? std::to_string(given) : std::to_string(bytes.size()) + " bytes"));
  }
  if (!std::ranges::all_of(shape, &Dim::is_constant)) {
    ops::require({ops::Relation::equal, count, given, "the shape must hold the elements given"});
    return to_tensor(expr_of(from_bytes(bytes, dtype, {given})).reshaped(shape));
  }
  return filled_by([&](std::span<std::byte> to) { std::ranges::copy(bytes, to.begin()); }, dtype,
                   shape);
}

Tensor filled_by(const std::function<void(std::span<std::byte>)>& fill, DType dtype,
                 const Shape& shape, Location where) {
  ir::TensorType type;
  device::BufferRef buffer;
  {
    const OpScope scope("filled_by", where);
    record::check_limits(dtype, shape);
    type = {dtype, ir::settled(shape)};
    if (!byte_count(type).is_constant()) record::fail_untraced(ir::product(shape));
    record::current_site().blame(
        [&] { buffer = record::driver_of(ir::kCpu).allocate(byte_count(type).value()); });
  }
  // Outside the call, so that errors in `fill` have their own names.
  const std::span<std::byte> bytes(buffer->host_data(), byte_count(type).value());
  fill(bytes);
  if (dtype == boolean) {  // Kernels rely on 0 and 1.
    for (std::byte& flag : bytes) flag = std::min(flag, std::byte{1});
  }
  const OpScope scope("filled_by", where);
  return ops::View::fresh(std::make_shared<record::Value>(type, std::move(buffer)));
}

Tensor full(const Shape& shape, const Scalar& value, std::optional<DType> dtype, Location where) {
  const OpScope scope("full", where);
  const DType type = dtype.value_or(value.dtype() == f64 ? f32 : value.dtype());
  record::check_limits(type, shape);
  ops::require_fit(value, type);
  return to_tensor(Expr::argument(value, type, shape));
}

Tensor zeros(const Shape& shape, std::optional<DType> dtype, Location where) {
  const OpScope scope("zeros", where);
  return full(shape, 0, dtype.value_or(f32));
}

Tensor ones(const Shape& shape, std::optional<DType> dtype, Location where) {
  const OpScope scope("ones", where);
  return full(shape, 1, dtype.value_or(f32));
}

Tensor full_like(const Input& x, const Scalar& value, std::optional<DType> dtype) {
  const OpScope scope("full_like", x);
  return full(x.shape(), value, dtype.value_or(x.dtype()));
}

Tensor zeros_like(const Input& x, std::optional<DType> dtype) {
  const OpScope scope("zeros_like", x);
  return full_like(x, 0, dtype);
}

Tensor ones_like(const Input& x, std::optional<DType> dtype) {
  const OpScope scope("ones_like", x);
  return full_like(x, 1, dtype);
}

Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step,
              std::optional<DType> dtype, Location where) {
  const OpScope scope("arange", where);
  const bool real = start.dtype() == f64 || end.dtype() == f64 || step.dtype() == f64;
  const DType type = dtype.value_or(real ? f32 : i64);
  ops::reject_boolean(type);
  const Shape shape = {real ? real_length(start, end, step)
                            : integer_length(start.integer(), end.integer(), step.integer())};
  record::check_limits(type, shape);
  const DType exact = real && is_floating(type) ? f64 : i64;
  const Expr index = ir::iota(shape[0]).to(exact);
  return to_tensor(Expr::argument(start, exact, shape) + index * Expr::argument(step, exact, shape),
                   type);
}

Tensor linspace(Real start, Real end, const Dim& steps, std::optional<DType> dtype,
                Location where) {
  const OpScope scope("linspace", where);
  const DType type = dtype.value_or(f32);
  record::check_limits(type, {steps});
  ops::reject_boolean(type);
  const Expr i = ir::iota(steps).to(f64);
  const Expr first = Expr::argument(start.value(), f64, {steps});
  const Expr last = Expr::argument(end.value(), f64, {steps});
  const Expr gaps = i.like(max(steps - 1, 1));
  const Expr step = (last - first) / gaps;
  // Each half counts from its own end, so that both ends are exact.
  return to_tensor(select(i + i < gaps, first + step * i, last - step * (gaps - i)), type);
}

Tensor eye(const Dim& n, const std::optional<Dim>& m, std::optional<DType> dtype, Location where) {
  const OpScope scope("eye", where);
  const Shape shape = {n, m.value_or(n)};
  record::check_limits(dtype.value_or(f32), shape);
  return to_tensor(ir::coordinate(shape, 0) == ir::coordinate(shape, 1), dtype.value_or(f32));
}

}  // namespace lt
