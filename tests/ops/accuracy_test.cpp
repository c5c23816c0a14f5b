// The functions against the C library in double precision, over all exponents and the special
// values.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "support/targets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

struct Checked {
  const char* name;
  Tensor (*function)(const Input&);
  double (*exact)(double);
  double most_ulps;
  /// Results below this are judged as if they were this large.
  double floor = 0x1p-126;
};

double ulps_off(float got, double want, double floor) {
  const auto rounded = static_cast<float>(want);
  if (std::isnan(rounded) || std::isnan(got))
    return std::isnan(rounded) == std::isnan(got) ? 0 : HUGE_VAL;
  if (std::isinf(rounded)) return got == rounded ? 0 : HUGE_VAL;
  if (want == 0 && got == 0) return std::signbit(got) == std::signbit(want) ? 0 : HUGE_VAL;
  return std::abs(got - want) / std::ldexp(1.0, std::ilogb(std::max(std::abs(want), floor)) - 23);
}

double softplus_of(double v) { return v > 20 ? v : std::log1p(std::exp(v)); }
double ramp(double v) { return std::clamp(v + 3, 0.0, 6.0) / 6; }

std::vector<Checked> functions() {
  return {
      {"exp", exp, std::exp, 1.5},
      {"log", log, std::log, 1.5},
      {"tanh", tanh, std::tanh, 2},
      {"erf", erf, std::erf, 2},
      {"sqrt", sqrt, std::sqrt, 0.5},
      {"exp2", exp2, std::exp2, 5},
      {"expm1", expm1, std::expm1, 5},
      {"log2", log2, std::log2, 5},
      {"log10", log10, std::log10, 5},
      {"log1p", log1p, std::log1p, 5},
      {"sin", sin, std::sin, 1},
      {"cos", cos, std::cos, 1},
      {"tan", tan, std::tan, 5},
      {"asin", asin, std::asin, 5},
      {"acos", acos, std::acos, 5},
      {"atan", atan, std::atan, 5},
      {"sinh", sinh, std::sinh, 5},
      {"cosh", cosh, std::cosh, 5},
      {"asinh", asinh, std::asinh, 5},
      {"acosh", acosh, std::acosh, 5},
      {"atanh", atanh, std::atanh, 5},
      {"lgamma", lgamma, std::lgamma, 5},
      {"erfc", erfc, std::erfc, 5},
      {"rsqrt", rsqrt, [](double v) { return 1 / std::sqrt(v); }, 5},
      {"reciprocal", reciprocal, [](double v) { return 1 / v; }, 0.5},
      {"sigmoid", sigmoid, [](double v) { return 1 / (1 + std::exp(-v)); }, 5},
      {"hardsigmoid", hardsigmoid, ramp, 5},
      {"hardswish", hardswish, [](double v) { return v * ramp(v); }, 5},
      {"pow", [](const Input& x) { return pow(x, 2.5); }, [](double v) { return std::pow(v, 2.5); },
       5},
      {"cube", [](const Input& x) { return pow(x, 3); }, [](double v) { return v * v * v; }, 5},
      {"atan2", [](const Input& x) { return atan2(x, -3); },
       [](double v) { return std::atan2(v, -3); }, 5},
      {"elu", [](const Input& x) { return elu(x); },
       [](double v) { return v > 0 ? v : std::expm1(v); }, 5},
      {"softplus", [](const Input& x) { return softplus(x); }, softplus_of, 5},
      {"logsigmoid", logsigmoid,
       [](double v) { return std::min(v, 0.0) - std::log1p(std::exp(-std::abs(v))); }, 5},
      {"hypot", [](const Input& x) { return hypot(x, 3); },
       [](double v) { return std::hypot(v, 3); }, 5},
      // The negative tails of these are differences of numbers near 1, or quotients of huge ones.
      {"silu", silu, [](double v) { return v / (1 + std::exp(-v)); }, 5, 0x1p-100},
      {"mish", mish, [](double v) { return v * std::tanh(softplus_of(v)); }, 5, 0x1p-100},
      {"gelu", [](const Input& x) { return gelu(x); },
       [](double v) { return v * std::erfc(-v / std::numbers::sqrt2) / 2; }, 5, 0.5},
      {"gelu_tanh", [](const Input& x) { return gelu(x, Approximate::tanh); },
       [](double v) {
         return v / (1 + std::exp(-1.5957691216057308 * (v + 0.044715 * v * v * v)));
       },
       5, 0.5},
  };
}

TEST(Accuracy, OfEveryFunctionOnEveryEngine) {
  const std::vector<float> sweep = float_sweep(16411);
  const Tensor x = tensor(sweep);
  for (const Checked& f : functions()) {
    const Tensor result = f.function(x);
    const std::vector<float> got = result.to_vector<float>();
    for (std::size_t i = 0; i < sweep.size(); ++i) {
      const double error = ulps_off(got[i], f.exact(sweep[i]), f.floor);
      if (error <= f.most_ulps) continue;
      ADD_FAILURE() << f.name << " is off by " << error << " ULP at " << sweep[i]
                    << ", where it gave " << got[i];
      break;
    }
    for (const auto& [name, target] : engines()) {
      const runtime::TargetScope scope(target);
      EXPECT_TRUE(matches(f.function(x), result)) << f.name << ' ' << name;
    }
  }
}

/// In units of the last place. The C library's own error, of up to 2, is part of it.
double doubles_apart(double got, double want) {
  if (std::isnan(got) || std::isnan(want))
    return std::isnan(got) == std::isnan(want) ? 0 : HUGE_VAL;
  if (std::isinf(got) != std::isinf(want) || std::signbit(got) != std::signbit(want))
    return HUGE_VAL;
  return static_cast<double>(
      std::abs(std::bit_cast<std::int64_t>(got) - std::bit_cast<std::int64_t>(want)));
}

TEST(Accuracy, OfTheExpansionsInDoublePrecision) {
  std::vector<double> sweep = {-HUGE_VAL,        HUGE_VAL,         0, -0.0, 1,
                               709.782712893384, 709.7827128933841};
  Random random(1);
  for (int i = 0; i < 20000; ++i) {
    sweep.insert(sweep.end(),
                 {std::bit_cast<double>(random()), std::bit_cast<double>(random() >> 12U),
                  -750 + (i * 0.0731), (i - 3000) / 2503.0});
  }
  const Tensor x = tensor(sweep);
  for (const Checked& f : {Checked{"exp", exp, std::exp, 1}, Checked{"log", log, std::log, 1},
                           Checked{"tanh", tanh, std::tanh, 2}, Checked{"erf", erf, std::erf, 2}}) {
    const Tensor result = f.function(x);
    const std::vector<double> got = values(result);
    for (std::size_t i = 0; i < sweep.size(); ++i)
      ASSERT_LE(doubles_apart(got[i], f.exact(sweep[i])), f.most_ulps) << f.name << ' ' << sweep[i];
    for (const auto& [name, target] : engines()) {
      const runtime::TargetScope scope(target);
      EXPECT_TRUE(matches(f.function(x), result)) << f.name << ' ' << name;
    }
  }
}

}  // namespace
}  // namespace lt::test
