// A fast vector `exp` for softmax, whose arguments are never positive. Included once for each
// target.

#if defined(LT_KERNELS_ATTENTION_EXP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LT_KERNELS_ATTENTION_EXP_INL_H
#undef LT_KERNELS_ATTENTION_EXP_INL_H
#else
#define LT_KERNELS_ATTENTION_EXP_INL_H
#endif

#include <array>
#include <limits>
#include <numbers>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {

template <class T>
struct ExpConstants;

template <>
struct ExpConstants<float> {
  /// Weights below e^-69, about 1e-30, become zero. That leaves a margin above the subnormals,
  /// which start near e^-87 and are slow.
  static constexpr float kNegligible = -69;
  /// Highest power first. Minimax on |r| <= ln(2) / 2, with a relative error under 1e-7.
  static constexpr std::array kPolynomial{0.008290229F, 0.04189839F, 0.1666764F,
                                          0.49999145F,  0.9999997F,  1.0F};
};

template <>
struct ExpConstants<double> {
  /// Weights below e^-600 become zero. In `f64`, the subnormals start near e^-708.
  static constexpr double kNegligible = -600;
  /// The Taylor series, whose remainder is under 2e-16.
  static constexpr std::array kPolynomial{1.0 / 479001600,
                                          1.0 / 39916800,
                                          1.0 / 3628800,
                                          1.0 / 362880,
                                          1.0 / 40320,
                                          1.0 / 5040,
                                          1.0 / 720,
                                          1.0 / 120,
                                          1.0 / 24,
                                          1.0 / 6,
                                          1.0 / 2,
                                          1.0,
                                          1.0};
};

/// Computes exp(x) for x <= 0, and NaN for NaN.
///
/// Weights that are negligible beside the largest, which is 1, become exactly zero well before they
/// are subnormal, so that neither they nor their products with values slow the processor down. The
/// range reduction takes a single step: its error grows with -x, but the weight shrinks much
/// faster. Several vectors are interleaved, because the dependency chain of one is longer than the
/// processor's out-of-order window.
template <class T, std::size_t Count>
HWY_INLINE void softmax_exp(std::array<Vector<T>, Count>& xs) {
  const Tag<T> d;
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  constexpr T kBias = std::numeric_limits<T>::max_exponent - 1;
  constexpr T kLn2 = std::numbers::ln2_v<T>;
  constexpr auto kPolynomial = ExpConstants<T>::kPolynomial;
  // Adding this rounds to an integer n, and leaves the biased exponent of 2^n in the lowest bits.
  const auto rounder = hn::Set(d, static_cast<T>(3ULL << (kFractionBits - 1)) + kBias);

  std::array<Vector<T>, Count> rounded;
  std::array<Vector<T>, Count> sums;
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < Count; ++i) {
    // A biased exponent of 0 makes the power zero.
    const auto negligible = hn::Lt(xs[i], hn::Set(d, ExpConstants<T>::kNegligible));
    xs[i] = hn::IfThenElse(negligible, hn::Set(d, -kBias * kLn2), xs[i]);
    rounded[i] = hn::MulAdd(xs[i], hn::Set(d, std::numbers::log2e_v<T>), rounder);
  }
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < Count; ++i) {
    xs[i] = hn::NegMulAdd(hn::Sub(rounded[i], rounder), hn::Set(d, kLn2), xs[i]);
    sums[i] = hn::Set(d, kPolynomial[0]);
  }
  HWY_UNROLL(16)
  for (std::size_t term = 1; term < kPolynomial.size(); ++term) {
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < Count; ++i) {
      sums[i] = hn::MulAdd(sums[i], xs[i], hn::Set(d, kPolynomial[term]));
    }
  }
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < Count; ++i) {
    const auto bits = hn::BitCast(hn::RebindToUnsigned<Tag<T>>(), rounded[i]);
    xs[i] = hn::Mul(sums[i], hn::BitCast(d, hn::ShiftLeft<kFractionBits>(bits)));
  }
}

template <class T>
HWY_INLINE Vector<T> softmax_exp(Vector<T> x) {
  std::array xs{x};
  softmax_exp<T>(xs);
  return xs[0];
}

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
