#include <lt/ops/create.h>
#include <lt/ops/elementwise.h>
#include <lt/ops/move.h>
#include <lt/ops/signal.h>

#include <numbers>

#include "ir/primitives/fourier.h"
#include "ir/primitives/rearrangement.h"
#include "ops/arguments.h"

namespace lt {

using ops::describe;
using ops::Expr;
using ops::expr_of;
using ops::OpScope;
using ops::Relation;
using ops::require;
using ops::to_tensor;

namespace {

/// The axis of the complex tensor `x` that `dim` names.
std::int64_t signal_axis(const Tensor& x, Axis dim) {
  ops::require_real(x);
  constexpr std::string_view kPairs =
      "complex numbers must be pairs along a last dimension of 2, after at least one other";
  require({Relation::at_most, 2, x.rank(), kPairs}, [&] { return describe(x); });
  require({Relation::equal, x.dim(-1), 2, kPairs}, [&] { return describe(x); });
  return ops::axis_of(dim, x.rank() - 1);
}

/// Cut or padded with zeros to this length, in the type that arithmetic is done in.
Expr fitted(const Tensor& x, std::int64_t axis, const Dim& length) {
  Shape shape = x.shape();
  shape.back() = 2;
  return padded(ops::widened(x).reshaped(shape), axis, 0, length, 0);
}

void require_points(const Dim& length) {
  require({Relation::at_most, 1, length, "a transform needs at least one point"});
}

Tensor transformed(const Tensor& x, const std::optional<Dim>& n, Axis dim, bool inverse) {
  const std::int64_t axis = signal_axis(x, dim);
  const std::int64_t row = x.rank() - 2;
  const Dim length = n.value_or(x.dim(axis));
  require_points(length);
  const Expr rows({prim::fourier, ir::Fourier{inverse}},
                  {fitted(x, axis, length).transposed(axis, row)});
  return to_tensor(rows.transposed(axis, row), x.dtype());
}

/// The window in the middle of a frame.
Tensor in_frame(const Tensor& window, const Tensor& x, const Dim& n_fft, const Dim& hop_length) {
  ops::require_same_type(x, window);
  constexpr std::string_view kWindow = "the window must have one dimension, and fit a frame";
  require({Relation::equal, window.rank(), 1, kWindow}, [&] { return describe(window); });
  require({Relation::at_most, window.dim(0), n_fft, kWindow});
  require({Relation::at_most, 1, hop_length, "the hop length must be positive", ErrorKind::value});
  return to_tensor(padded(ops::widened(window), 0, (n_fft - window.dim(0)) / 2, n_fft, 0));
}

}  // namespace

Tensor fft(const Input& x, const std::optional<Dim>& n, Axis dim) {
  const OpScope scope("fft", x);
  return transformed(x, n, dim, /*inverse=*/false);
}

Tensor ifft(const Input& x, const std::optional<Dim>& n, Axis dim) {
  const OpScope scope("ifft", x);
  return transformed(x, n, dim, /*inverse=*/true);
}

Tensor rfft(const Input& x, const std::optional<Dim>& n, Axis dim) {
  const OpScope scope("rfft", x);
  const std::int64_t axis = ops::existing_axis(dim, x);
  const Tensor all = fft(pad(x.to(ops::as_real(x.dtype())).unsqueeze(-1), {0, 1}), n, axis);
  return clone(all.narrow(axis, 0, all.dim(axis) / 2 + 1));
}

Tensor irfft(const Input& x, const std::optional<Dim>& n, Axis dim) {
  const OpScope scope("irfft", x);
  const std::int64_t axis = signal_axis(x, dim);
  const Dim length = n.value_or((x.dim(axis) - 1) * 2);
  require_points(length);
  // Only the real part is wanted, to which a frequency and its missing mirror image add the same.
  const Tensor half = to_tensor(fitted(x, axis, length / 2 + 1));
  Shape along = std::vector<Dim>(x.rank() - axis, 1);
  along[0] = half.dim(axis);
  const Tensor twice = (arange(along[0]) * 2).view(along);
  const Tensor whole = where((twice == 0) | (twice == length), half, half * 2);
  return clone(ifft(whole, length, axis).select(-1, 0)).to(x.dtype());
}

Tensor hann_window(const Dim& window_length, Flag periodic, std::optional<DType> dtype,
                   Location where) {
  const OpScope scope("hann_window", where);
  const Tensor one = ones({window_length}, dtype);
  ops::require_real(one);
  const Dim period = max(periodic ? window_length : window_length - 1, 1);
  const Tensor wave =
      0.5 - cos(arange(window_length).to(f64) * (2 * std::numbers::pi) / period) * 0.5;
  return lt::where(full({}, window_length) == 1, one, wave.to(one.dtype()));
}

Tensor stft(const Input& x, const Dim& n_fft, const Dim& hop_length, const Tensor& window,
            Flag center) {
  const OpScope scope("stft", x);
  ops::require_real(x);
  ops::existing_axis(-1, x);
  Shape shape = std::vector(x.shape().begin(), x.shape().end() - 1);
  Tensor signals = x.reshape({ir::product(shape), 1, x.dim(-1)});
  if (center) signals = pad(signals, {n_fft / 2, n_fft / 2}, Padding::reflect);
  const Tensor weights = in_frame(window, x, n_fft, hop_length);
  const Tensor spectra = rfft(signals.unfold(-1, n_fft, hop_length) * weights).transpose(2, 3);
  shape.insert(shape.end(), {spectra.dim(2), spectra.dim(3), 2});
  return clone(spectra.reshape(shape)).to(x.dtype());
}

Tensor istft(const Input& x, const Dim& n_fft, const Dim& hop_length, const Tensor& window,
             Flag center) {
  constexpr double kLeastCoverage = 1e-11;
  const OpScope scope("istft", x);
  const std::int64_t axis = signal_axis(x, -2);
  require({Relation::equal, x.dim(axis), n_fft / 2 + 1, "there must be n_fft / 2 + 1 frequencies"},
          [&] { return describe(x); });
  require({Relation::at_most, 1, x.dim(-2), "there must be a frame"});
  const Tensor weights = in_frame(window, x, n_fft, hop_length).unsqueeze(1);
  const Dim crop = center ? n_fft / 2 : 0;
  const Dim length = n_fft + (x.dim(-2) - 1) * hop_length - crop * 2;
  const auto added_up = [&](const Tensor& frames) {
    return overlap_added(expr_of(frames), hop_length, 1, crop, length);
  };
  const Expr sums = added_up(irfft(x.to(weights.dtype()), n_fft, -2) * weights);
  const Expr coverage = added_up(square(weights).expand({n_fft, x.dim(-2)}));
  // An empty batch has no sample that could lack a window.
  const Expr is_empty = coverage.like(ir::product(sums.shape())) == coverage.like(0);
  const Expr checked = expect(coverage, (coverage.like(kLeastCoverage) < coverage) | is_empty,
                              ir::DataCheck::Kind::uncovered);
  return to_tensor(sums / checked.broadcast(sums.shape()), x.dtype());
}

}  // namespace lt
