#pragma once

// Fourier transforms. A complex number is a pair along a last dimension of 2, which `dim` does not
// count. With `n`, the signal is first cut or padded with zeros to that length. The inverse
// transforms divide by the length.

#include <lt/tensor.h>

#include <optional>

namespace lt {

LT_API Tensor fft(const Input& x, const std::optional<Dim>& n = {}, Axis dim = -1);
LT_API Tensor ifft(const Input& x, const std::optional<Dim>& n = {}, Axis dim = -1);
/// The first n / 2 + 1 frequencies of a real signal.
LT_API Tensor rfft(const Input& x, const std::optional<Dim>& n = {}, Axis dim = -1);
/// The real signal that has those. Without `n`, its length is even.
LT_API Tensor irfft(const Input& x, const std::optional<Dim>& n = {}, Axis dim = -1);

/// Without a type, `f32`.
LT_API Tensor hann_window(const Dim& window_length, Flag periodic = true,
                          std::optional<DType> dtype = {}, Location where = Location::current());
/// From a real [..., samples] to [..., n_fft / 2 + 1, frames, 2]. A shorter window is centred in
/// its frame. With `center`, the signal is first reflected at both ends by half a frame.
LT_API Tensor stft(const Input& x, const Dim& n_fft, const Dim& hop_length, const Tensor& window,
                   Flag center = true);
/// The signal again. Evaluating it throws if no window covers some sample.
LT_API Tensor istft(const Input& x, const Dim& n_fft, const Dim& hop_length, const Tensor& window,
                    Flag center = true);

}  // namespace lt
