// Arithmetic on sizes, and the proofs that let it simplify.

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "base/integer.h"
#include "ir/size/size.h"

namespace lt::ir {
namespace {

using Kind = Factor::Kind;

/// A proof gives up after replacing this many factors by their bounds, or branching this often.
constexpr int kProofSteps = 64;
/// A step rebuilds the whole sum, so on a long one it counts as several.
constexpr std::size_t kTermsPerStep = 32;

bool before(const FactorRef& a, const FactorRef& b) { return std::is_lt(compare(*a, *b)); }

/// Some q and r with a = q * b + r, where r is as small as algebra alone makes it.
Division long_division(const Dim& a, const Dim& b) {
  const Term leading = Polynomial::terms_of(b).front();
  Division result{0, a};
  // Later terms of the divisor can bring back terms that divide again.
  for (int round = 0; round < 4; ++round) {
    std::vector<Term> multiples;
    for (const Term& term : Polynomial::terms_of(result.remainder)) {
      if (!std::ranges::includes(term.factors, leading.factors, before)) continue;
      Term& multiple = multiples.emplace_back();
      multiple.coefficient = term.factors.empty() || leading.coefficient < 0
                                 ? floor_divide(term.coefficient, leading.coefficient)
                                 : term.coefficient / leading.coefficient;
      std::ranges::set_difference(term.factors, leading.factors,
                                  std::back_inserter(multiple.factors), before);
    }
    const Dim step = Polynomial::sum(std::move(multiples));
    if (same(step, 0)) break;
    result = {result.quotient + step, result.remainder - step * b};
  }
  return result;
}

/// What is left of `dim` once each of `sizes` that divides it exactly has been divided out.
Dim without_factors(Dim dim, std::span<const Dim> sizes) {
  for (const Dim& size : sizes) {
    if (dim.min() >= 0 || dim.max() <= 0) break;
    if (size.is_constant() || Polynomial::of(size)->terms.size() == 1) continue;
    if (Division parts = long_division(dim, size); same(parts.remainder, 0))
      dim = std::move(parts.quotient);
  }
  return dim;
}

bool nonnegative(const Dim& dim, int& steps);

/// Tries to prove `dim >= 0` by putting an index at the end of its range where `dim` is least. Its
/// stride is often a product of other extents, such as (h - 2) * (w - 2), whose sign no range
/// shows. Empty if the stride's sign stays unknown.
std::optional<bool> nonnegative_at_end(const Dim& dim, const FactorRef& index, int& steps) {
  const auto [stride, rest] = long_division(dim, to_dim(Term{1, {index}}));
  std::vector<Dim> extents;
  for (const Term& term : Polynomial::of(dim)->terms) {
    for (const FactorRef& factor : term.factors) {
      if (factor->is_index()) extents.push_back(factor->a);
    }
  }
  const Dim sign = without_factors(stride, extents);
  if (sign.min() >= 0) return nonnegative(rest, steps);
  if (sign.max() <= 0) return nonnegative(rest + stride * (index->a - 1), steps);
  return std::nullopt;
}

/// Functions of an index go before the index, and that before the sizes that bound it.
int turn_in_proof(const Factor& factor) {
  if (factor.is_symbol()) return 1;
  return any_factor(factor.a, &Factor::is_index) ? 0 : 2;
}

/// Tries to prove `dim >= 0` by putting a bound in the place of one factor of one of its terms.
/// Empty if that factor has no bound that could help.
std::optional<bool> nonnegative_at_bound(const Dim& dim, const Term& term, std::size_t position,
                                         int& steps) {
  const Factor& factor = *term.factors[position];
  if (factor.is_index()) {
    if (const auto verdict = nonnegative_at_end(dim, term.factors[position], steps)) return verdict;
  }
  Term rest = term;
  rest.factors.erase(rest.factors.begin() + static_cast<std::ptrdiff_t>(position));
  const Dim weight = to_dim(rest);
  const bool falls = weight.max() <= 0;
  if (!falls && weight.min() < 0) return std::nullopt;
  const auto holds_at = [&](const Dim& bound) {
    return nonnegative(dim - to_dim(term) + weight * bound, steps);
  };
  switch (factor.kind) {
    case Kind::axis:
    case Kind::looked_up: return holds_at(falls ? factor.a - 1 : Dim(0));
    case Kind::remainder:
      if (factor.b.min() < 0) return std::nullopt;
      return holds_at(falls ? factor.b - 1 : Dim(0));
    case Kind::quotient:
      // weight * floor(a / b) lies within one weight of (weight / b) * a.
      if (!factor.b.is_constant() || factor.b.value() <= 0) return std::nullopt;
      return nonnegative((dim - to_dim(term)) * factor.b + factor.b - 1 +
                             weight * (falls ? factor.a : factor.a - factor.b + 1),
                         steps);
    case Kind::minimum:
    case Kind::maximum:
      return falls == (factor.kind == Kind::minimum) ? holds_at(factor.a) || holds_at(factor.b)
                                                     : holds_at(factor.a) && holds_at(factor.b);
    default: return std::nullopt;
  }
}

bool nonnegative(const Dim& dim, int& steps) {
  if (dim.min() >= 0) return true;
  if (dim.max() < 0) return false;
  steps -= 1 + static_cast<int>(Polynomial::of(dim)->terms.size() / kTermsPerStep);
  if (steps < 0) return false;
  for (const int turn : {0, 1, 2}) {
    for (const Term& term : Polynomial::of(dim)->terms) {
      for (std::size_t i = 0; i < term.factors.size(); ++i) {
        if (turn_in_proof(*term.factors[i]) != turn) continue;
        if (const auto verdict = nonnegative_at_bound(dim, term, i, steps)) return *verdict;
      }
    }
  }
  return false;
}

/// Whether `a + gap <= b` can be proved.
bool provably_apart(const Dim& a, const Dim& b, std::int64_t gap) {
  int steps = kProofSteps;
  try {
    return nonnegative(b - a - gap, steps);
  } catch (const Error&) {
    return false;  // Bounds near the end of `int64_t` overflow in the proof, not in the sizes.
  }
}

bool below(const Dim& value, const Dim& limit) {
  return provably_le(0, value) && provably_lt(value, limit);
}

/// (g*x + y) / (g*c) is x / c when 0 <= y < g, which keeps y out of the division.
std::optional<Division> divide_by_common_factor(const Dim& a, std::int64_t b) {
  for (const Term& term : Polynomial::terms_of(a)) {
    if (term.factors.empty() || term.coefficient == kLowest) continue;
    const std::int64_t common = std::gcd(term.coefficient, b);
    if (common == 1 || common == b) continue;
    const Division parts = long_division(a, common);
    if (!below(parts.remainder, common)) continue;
    const Division coarse = divide(parts.quotient, b / common);
    return Division{coarse.quotient, coarse.remainder * common + parts.remainder};
  }
  return std::nullopt;
}

Range quotient_range(const Dim& a, const Dim& b) {
  if (b.min() < 0) {
    if (a.min() == kLowest || a.max() == kHighest) return {};
    const std::int64_t largest = std::max(std::abs(a.min()), std::abs(a.max()));
    return {-largest, largest};
  }
  const std::int64_t least = std::max<std::int64_t>(b.min(), 1);
  const std::int64_t most = std::max<std::int64_t>(b.max(), 1);
  Range range{a.min() == kLowest ? kLowest : floor_divide(a.min(), a.min() < 0 ? least : most),
              a.max() == kHighest ? kHighest : floor_divide(a.max(), a.max() < 0 ? most : least)};
  if (b.min() == 0)
    range = {std::min<std::int64_t>(range.min, 0), std::max<std::int64_t>(range.max, 0)};
  return range;
}

Range remainder_range(const Dim& a, const Dim& b) {
  Range range{std::min<std::int64_t>(b.min(), 0), std::max<std::int64_t>(b.max(), 1)};
  if (range.max != kHighest) --range.max;
  if (a.min() >= 0 && b.min() >= 0) range.max = std::min(range.max, a.max());
  return range;
}

Dim function_of(Kind kind, const Dim& a, const Dim& b, Range range) {
  // A division by what may be 0 must stay visible, so that it can be checked.
  const bool risky = (kind == Kind::quotient || kind == Kind::remainder) && b.min() <= 0;
  if (range.min == range.max && !risky) return range.min;
  return to_dim({.kind = kind, .a = a, .b = b, .range = range});
}

Dim symmetric(Kind kind, const Dim& a, const Dim& b, Range range) {
  return std::is_lt(compare(a, b)) ? function_of(kind, a, b, range)
                                   : function_of(kind, b, a, range);
}

}  // namespace

bool provably_le(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return a.value() <= b.value();
  if (a.max() != kHighest && b.min() != kLowest && a.max() <= b.min()) return true;
  if (a.min() > b.max()) return false;
  if (b.min() == kHighest && as_factor(a) != nullptr) return true;
  return provably_apart(a, b, 0);
}

bool provably_nonnegative(const Dim& dim, std::span<const Dim> sizes) {
  return provably_le(0, without_factors(dim, sizes));
}

bool provably_lt(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return a.value() < b.value();
  if (a.max() < b.min()) return true;
  return a.min() < b.max() && provably_apart(a, b, 1);
}

Division divide(const Dim& a, const Dim& b) {
  if (same(b, 0)) throw Error(ErrorKind::value, "a size is divided by zero");
  if (a.is_constant() && b.is_constant()) {
    return {floor_divide(a.value(), b.value()), floor_remainder(a.value(), b.value())};
  }
  if (below(a, b)) return {0, a};
  const auto [whole, rest] = long_division(a, b);
  if (same(rest, 0) || below(rest, b)) return {whole, rest};
  if (b.is_constant() && b.value() > 0) {
    if (const auto parts = divide_by_common_factor(rest, b.value())) {
      return {whole + parts->quotient, parts->remainder};
    }
  }
  // Unless it drops whole terms, long division only loosens the bounds.
  const bool dropped = b.is_constant() || Polynomial::terms_of(b).size() == 1;
  const Dim& left = dropped ? rest : a;
  return {
      (dropped ? whole : Dim(0)) + function_of(Kind::quotient, left, b, quotient_range(left, b)),
      function_of(Kind::remainder, left, b, remainder_range(left, b))};
}

Dim broadcast_size(const Dim& a, const Dim& b) {
  if (same(a, b) || same(b, 1) || a.min() > 1 || same(a, 0)) return a;
  if (same(a, 1) || b.min() > 1 || same(b, 0)) return b;
  // Broadcasting against one of its own operands leaves a broadcast size as it is.
  for (const auto& [whole, part] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const Factor* factor = as_factor(*whole);
    if (factor == nullptr || factor->is_symbol()) continue;
    const bool has_part = same(factor->a, *part) || same(factor->b, *part);
    if (has_part && factor->kind == Kind::broadcast) return *whole;
    // min(n, 512) is n, or 1, or does not broadcast with n.
    const Dim& limit = same(factor->a, *part) ? factor->b : factor->a;
    if (has_part && factor->kind == Kind::minimum && limit.min() >= 1) return *part;
  }
  return symmetric(Kind::broadcast, a, b, {std::min(a.min(), b.min()), std::max(a.max(), b.max())});
}

}  // namespace lt::ir

namespace lt {

using ir::Polynomial;
using ir::Term;

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return checked_add(a.value(), b.value());
  if (ir::same(a, 0)) return b;
  if (ir::same(b, 0)) return a;
  std::vector<Term> terms = Polynomial::terms_of(a);
  std::ranges::move(Polynomial::terms_of(b), std::back_inserter(terms));
  return Polynomial::sum(std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return checked_multiply(a.value(), b.value());
  if (ir::same(a, 1) || ir::same(b, 0)) return b;
  if (ir::same(b, 1) || ir::same(a, 0)) return a;
  const std::vector<Term> right = Polynomial::terms_of(b);
  std::vector<Term> terms;
  for (const Term& x : Polynomial::terms_of(a)) {
    for (const Term& y : right) {
      Term& term = terms.emplace_back();
      term.coefficient = checked_multiply(x.coefficient, y.coefficient);
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors), ir::before);
    }
  }
  return Polynomial::sum(std::move(terms));
}

Dim operator-(const Dim& a) { return a * -1; }
Dim operator-(const Dim& a, const Dim& b) { return a + -b; }
Dim operator/(const Dim& a, const Dim& b) { return ir::divide(a, b).quotient; }
Dim operator%(const Dim& a, const Dim& b) { return ir::divide(a, b).remainder; }

Dim min(const Dim& a, const Dim& b) {
  if (ir::provably_le(a, b)) return a;
  if (ir::provably_le(b, a)) return b;
  return ir::symmetric(ir::Kind::minimum, a, b,
                       {std::min(a.min(), b.min()), std::min(a.max(), b.max())});
}

Dim max(const Dim& a, const Dim& b) {
  if (ir::provably_le(a, b)) return b;
  if (ir::provably_le(b, a)) return a;
  return ir::symmetric(ir::Kind::maximum, a, b,
                       {std::max(a.min(), b.min()), std::max(a.max(), b.max())});
}

}  // namespace lt
