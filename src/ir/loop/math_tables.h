#pragma once

// The numbers behind the expansions in loop_math.cpp, for each precision.

#include <span>

namespace lt::ir {

/// The polynomials run from the highest power down. They are fits of the final result's relative
/// error, with the coefficients rounded one at a time. Each contributes under 0.4 ULP.
struct MathTable {
  int fraction_bits;
  /// Adding this leaves no bits behind the point, and the lowest are two biased exponents' sum.
  double rounder;
  /// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
  double ln2_high, ln2_low;
  double log10_2_high, log10_2_low;  ///< Likewise.
  double half_pi_low;                ///< What rounding takes off pi / 2.
  double smallest_normal;
  /// Past these, the results no longer change.
  double exp_from, exp_to, tanh_to, erf_to;
  double erf_centre;

  std::span<const double> exp;       ///< e^r, for |r| up to ln 2 / 2.
  std::span<const double> exp2;      ///< 2^r, for |r| up to 1/2.
  std::span<const double> log;       ///< (log(1 + f) - f) / f^2, for 1 + f in [sqrt(1/2), sqrt(2)].
  std::span<const double> tanh;      ///< (tanh(t) - t) / t^3 in t^2, for t up to 0.625.
  std::span<const double> erf_near;  ///< erf(t) / t - 1 in t^2, for t up to 1.
  std::span<const double> erf_far;   ///< log2(erfc(t)) in t - erf_centre, for t from 1 to erf_to.
  std::span<const double> sinh;      ///< (sinh(t) - t) / t^3 in t^2, for t up to 1.
  std::span<const double> asin;      ///< (asin(t) - t) / t^3 in t^2, for t up to 1/2.
  std::span<const double> atan;      ///< (atan(t) - t) / t^3 in t^2, for t up to 1.
};

extern const MathTable kSingleTable;
extern const MathTable kDoubleTable;

}  // namespace lt::ir
