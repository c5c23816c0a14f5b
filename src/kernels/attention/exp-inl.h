// The exponential of a softmax. Included once for each target.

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
  static constexpr float kNegligible = -69;
  /// Highest power first. Minimax on |r| <= ln(2) / 2, with a relative error under 1e-7.
  static constexpr std::array kPolynomial{0.008290229F, 0.04189839F, 0.1666764F,
                                          0.49999145F,  0.9999997F,  1.0F};
};

template <>
struct ExpConstants<double> {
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

/// exp(x) for x <= 0, and NaN for NaN.
///
/// Weights too small to count beside the largest, which is 1, become exactly zero well before they
/// are subnormal, so that neither they nor their products with values slow the processor down.
/// The reduction takes one step: its error grows with -x, but the weight shrinks much faster.
template <class T>
HWY_INLINE Vector<T> softmax_exp(Vector<T> x) {
  const Tag<T> d;
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  constexpr T kBias = std::numeric_limits<T>::max_exponent - 1;
  constexpr T kLn2 = std::numbers::ln2_v<T>;
  // Adding this rounds to an integer n, and leaves the biased exponent of 2^n in the lowest bits.
  const auto rounder = hn::Set(d, static_cast<T>(3ULL << (kFractionBits - 1)) + kBias);

  // A biased exponent of 0 makes the power zero.
  x = hn::IfThenElse(hn::Lt(x, hn::Set(d, ExpConstants<T>::kNegligible)), hn::Set(d, -kBias * kLn2),
                     x);
  const auto rounded = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<T>), rounder);
  const auto r = hn::NegMulAdd(hn::Sub(rounded, rounder), hn::Set(d, kLn2), x);
  const auto power = hn::BitCast(
      d, hn::ShiftLeft<kFractionBits>(hn::BitCast(hn::RebindToUnsigned<Tag<T>>(), rounded)));

  constexpr auto kPolynomial = ExpConstants<T>::kPolynomial;
  auto sum = hn::Set(d, kPolynomial[0]);
  HWY_UNROLL(16)
  for (std::size_t i = 1; i < kPolynomial.size(); ++i) {
    sum = hn::MulAdd(sum, r, hn::Set(d, kPolynomial[i]));
  }
  return hn::Mul(sum, power);
}

}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
