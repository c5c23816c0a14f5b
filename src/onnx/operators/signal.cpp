#include <numbers>
#include "onnx/operators/common.h"

namespace lt::onnx {
namespace {

/// ONNX gives real numbers a last dimension of 1.
Tensor as_complex(const Tensor& x) { return padded(widened(x), {0}, {2 - x.dim(-1)}); }

Values transformed(const Call& call) {
  const Integers given =
      call.has(2) ? call.integers(2) : Integers{call.integer("axis", call.version() < 20 ? 1 : -2)};
  require_length(given.size(), 1, "the axis");
  const std::int64_t axis = axis_in(given[0], call[0].rank());
  const std::optional<Dim> length = call.has(1) ? std::optional(call.count(1)) : std::nullopt;
  const Tensor x = as_complex(call[0]);
  if (call.flag("inverse"))
    return (call.flag("onesided") ? irfft(x, length, axis).unsqueeze(-1) : ifft(x, length, axis))
        .to(call[0].dtype());
  const Tensor all = fft(x, length, axis).to(call[0].dtype());
  return call.flag("onesided") ? all.narrow(axis, 0, all.dim(axis) / 2 + 1) : all;
}

Values short_time_transformed(const Call& call) {
  const Tensor x = as_complex(call[0].rank() == 2 ? call[0].unsqueeze(2) : call[0]);
  require_rank(x, 3);
  Dim length = call.has(2) ? call[2].dim(0) : x.dim(1);
  if (call.has(3)) length = call.count(3);
  Tensor frames = x.unfold(1, length, call.count(1)).transpose(2, 3);
  if (call.has(2)) frames = frames * call[2].unsqueeze(1);
  const Tensor all = fft(frames).to(call[0].dtype());
  return call.flag("onesided", true) ? all.narrow(2, 0, length / 2 + 1) : all;
}

/// a - b cos(t) + c cos(2t), over one period.
Tensor cosine_window(const Call& call, double a, double b, double c = 0) {
  const Dim size = call.count(0);
  const Tensor angle = arange(size).to(f64) * (2 * std::numbers::pi) /
                       (call.flag("periodic", true) ? size : size - 1);
  return (a - cos(angle) * b + cos(angle * 2) * c).to(call.dtype("output_datatype", f32));
}

Values hann(const Call& call) { return cosine_window(call, 0.5, 0.5); }
Values blackman(const Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }

Values hamming(const Call& call) {
  if (call.version() < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46);
  return cosine_window(call, call.real("alpha", 0.54), call.real("beta", 0.46));
}

Values mel_weights(const Call& call) {
  const Dim bands = call.count(0);
  const Dim length = call.count(1);
  const auto mel = [&](std::size_t i) { return log10(call[i].to(f64) / 700 + 1) * 2595; };
  const Tensor marks = arange(bands + 2).to(f64) * ((mel(4) - mel(3)) / (bands + 2)) + mel(3);
  const Tensor bins = floor((pow(10, marks / 2595) - 1) * 700 * (length + 1) / call[2]);
  const Tensor low = bins.narrow(0, 0, bands);
  const Tensor centre = bins.narrow(0, 1, bands);
  const Tensor high = bins.narrow(0, 2, bands);
  const Tensor bin = arange(length / 2 + 1).to(f64).unsqueeze(1);
  const Tensor slope =
      where(bin < centre, (bin - low) / (centre - low), (high - bin) / (high - centre));
  return where(bin == centre, 1, relu(slope)).to(call.dtype("output_datatype", f32));
}

constexpr std::array kOperators = {
    Operator{"BlackmanWindow", blackman, "output_datatype periodic"},
    Operator{"DFT", transformed, "axis inverse onesided"},
    Operator{"HammingWindow", hamming, "alpha beta output_datatype periodic"},
    Operator{"HannWindow", hann, "output_datatype periodic"},
    Operator{"MelWeightMatrix", mel_weights, "output_datatype"},
    Operator{"STFT", short_time_transformed, "onesided"},
};

}  // namespace

std::span<const Operator> signal_operators() { return kOperators; }

}  // namespace lt::onnx
