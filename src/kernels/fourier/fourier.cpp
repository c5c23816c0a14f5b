#include "kernels/fourier/fourier.h"

#include <kissfft/kissfft.hh>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

using Complex = std::complex<double>;

/// A prime factor p costs p operations for each element. From about here on, that is more than
/// Bluestein's two transforms of up to four times the length.
constexpr std::int64_t kLargestDirectFactor = 61;

bool has_large_factor(std::int64_t length) {
  for (std::int64_t p = 2; p <= kLargestDirectFactor; ++p) {
    while (length % p == 0) length /= p;
  }
  return length > 1;
}

/// The forward transform of one length, for one thread.
class Transform {
 public:
  explicit Transform(std::int64_t length)
      : length_(length),
        size_(has_large_factor(length) ? std::bit_ceil(2 * length_) : length_),
        plan_(size_, false),
        signal_(size_),
        spectrum_(size_) {
    if (size_ == length_) return;
    // The angles grow with the square of the position, which is kept below a whole turn.
    for (std::size_t i = 0, square = 0; i < length_;
         square = (square + 2 * i++ + 1) % (2 * length_)) {
      chirp_.push_back(std::polar(
          1.0, -std::numbers::pi * static_cast<double>(square) / static_cast<double>(length_)));
      signal_[i] = signal_[(size_ - i) % size_] = std::conj(chirp_[i]) / static_cast<double>(size_);
    }
    plan_.transform(signal_.data(), spectrum_.data());
    chirp_spectrum_ = spectrum_;
  }

  Complex* signal() { return signal_.data(); }

  const Complex* spectrum() {
    if (chirp_.empty()) {
      plan_.transform(signal_.data(), spectrum_.data());
      return spectrum_.data();
    }
    // Bluestein's method: a convolution with the chirp, between two products with it.
    for (std::size_t i = 0; i < size_; ++i) signal_[i] = i < length_ ? signal_[i] * chirp_[i] : 0;
    plan_.transform(signal_.data(), spectrum_.data());
    for (std::size_t i = 0; i < size_; ++i)
      signal_[i] = std::conj(spectrum_[i] * chirp_spectrum_[i]);
    plan_.transform(signal_.data(), spectrum_.data());
    for (std::size_t i = 0; i < length_; ++i) spectrum_[i] = std::conj(spectrum_[i]) * chirp_[i];
    return spectrum_.data();
  }

 private:
  std::size_t length_, size_;
  kissfft<double> plan_;
  std::vector<Complex> signal_, spectrum_, chirp_, chirp_spectrum_;
};

/// The inverse is the forward transform between two conjugations.
template <class T>
void transform_rows(const T* x, std::int64_t rows, std::int64_t length, bool inverse, T* out) {
  Transform transform(length);
  const double sign = inverse ? -1 : 1;
  const double scale = inverse ? 1 / static_cast<double>(length) : 1;
  for (std::int64_t row = 0; row < rows; ++row, x += 2 * length, out += 2 * length) {
    for (std::int64_t i = 0; i < length; ++i)
      transform.signal()[i] = {x[2 * i], sign * x[2 * i + 1]};
    const Complex* spectrum = transform.spectrum();
    for (std::int64_t i = 0; i < length; ++i) {
      out[2 * i] = static_cast<T>(scale * spectrum[i].real());
      out[2 * i + 1] = static_cast<T>(sign * scale * spectrum[i].imag());
    }
  }
}

}  // namespace

void fourier(const Dense& x, std::int64_t length, bool inverse, void* out, int threads) {
  if (x.size == 0) return;
  const std::int64_t rows = x.size / 2 / length;
  const double nanoseconds = static_cast<double>(x.size) * std::log2(2 * length);
  threads = threads_worth_using(nanoseconds, threads);
  const std::int64_t tasks = std::min(rows, task_count(nanoseconds, threads, 2));
  parallel_for(tasks, threads, [&](std::int64_t task) {
    const std::int64_t first = rows * task / tasks;
    const std::int64_t count = rows * (task + 1) / tasks - first;
    const auto run = [&]<class T>(T* to) {
      transform_rows(x.as<T>().data() + first * 2 * length, count, length, inverse,
                     to + first * 2 * length);
    };
    x.dtype == f64 ? run(static_cast<double*>(out)) : run(static_cast<float*>(out));
  });
}

double fourier_working_bytes(double length) { return 17 * length * sizeof(Complex); }

}  // namespace lt::kernels
