// The canonical form of sizes: building, comparing, rewriting and evaluating it.

#include "ir/size/size.h"

#include <algorithm>
#include <utility>

#include "base/ensure.h"
#include "base/integer.h"

namespace lt::ir {
namespace {

/// Higher degrees first, so that the first term leads a polynomial division.
std::strong_ordering compare_factors(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return b.factors.size() <=> a.factors.size();
  for (std::size_t i = 0; i < a.factors.size(); ++i) {
    if (const auto order = compare(*a.factors[i], *b.factors[i]); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

Range range_of(const Term& term) {
  Range range{term.coefficient, term.coefficient};
  for (const FactorRef& factor : term.factors) {
    const auto [low, high] = std::minmax({saturating_multiply(range.min, factor->range.min),
                                          saturating_multiply(range.min, factor->range.max),
                                          saturating_multiply(range.max, factor->range.min),
                                          saturating_multiply(range.max, factor->range.max)});
    range = {low, high};
  }
  return range;
}

std::int64_t add_bounds(std::int64_t a, std::int64_t b, std::int64_t unbounded) {
  std::int64_t sum = 0;
  return a == unbounded || b == unbounded || __builtin_add_overflow(a, b, &sum) ? unbounded : sum;
}

Dim apply(Factor::Kind kind, const Dim& a, const Dim& b) {
  switch (kind) {
    case Factor::Kind::quotient: return a / b;
    case Factor::Kind::remainder: return a % b;
    case Factor::Kind::minimum: return min(a, b);
    case Factor::Kind::maximum: return max(a, b);
    default: return broadcast_size(a, b);
  }
}

std::int64_t evaluate(const Factor& factor, std::span<const std::int64_t> slots) {
  if (factor.is_symbol()) {
    ensure(factor.kind == Factor::Kind::slot, "a size mentions a symbol that has no value");
    return slots[factor.id];
  }
  const std::int64_t a = ir::evaluate(factor.a, slots);
  const std::int64_t b = ir::evaluate(factor.b, slots);
  switch (factor.kind) {
    case Factor::Kind::quotient: return floor_divide(a, b);
    case Factor::Kind::remainder: return floor_remainder(a, b);
    case Factor::Kind::minimum: return std::min(a, b);
    case Factor::Kind::maximum: return std::max(a, b);
    default: return a == 1 ? b : a;
  }
}

}  // namespace

std::vector<Term> Polynomial::terms_of(const Dim& dim) {
  if (dim.expression_) return dim.expression_->terms;
  if (dim.value_ == 0) return {};
  return {Term{dim.value_, {}}};
}

Dim Polynomial::sum(std::vector<Term> terms) {
  std::ranges::sort(terms,
                    [](const Term& a, const Term& b) { return std::is_lt(compare_factors(a, b)); });
  std::size_t kept = 0;
  for (Term& term : terms) {
    if (kept > 0 && std::is_eq(compare_factors(terms[kept - 1], term))) {
      terms[kept - 1].coefficient = checked_add(terms[kept - 1].coefficient, term.coefficient);
    } else {
      std::swap(terms[kept++], term);
    }
  }
  terms.resize(kept);
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  if (terms.empty()) return 0;
  if (terms.front().factors.empty()) return terms.front().coefficient;

  Polynomial result{std::move(terms), {0, 0}, 0};
  for (const Term& term : result.terms) {
    const Range range = range_of(term);
    result.range = {add_bounds(result.range.min, range.min, kLowest),
                    add_bounds(result.range.max, range.max, kHighest)};
    result.hash = mix(result.hash, term.coefficient);
    for (const FactorRef& factor : term.factors) {
      result.weight +=
          1 + (factor->is_symbol() ? 0 : ir::weight(factor->a) + ir::weight(factor->b));
      result.hash = mix(mix(result.hash, (factor->id * 16) + static_cast<int>(factor->kind)),
                        mix(ir::hash(factor->a), ir::hash(factor->b)));
    }
  }
  Dim dim;
  dim.expression_ = std::make_shared<const Polynomial>(std::move(result));
  return dim;
}

Dim to_dim(Factor factor) {
  return to_dim(Term{1, {std::make_shared<const Factor>(std::move(factor))}});
}

Dim to_dim(const Term& term) { return Polynomial::sum({term}); }

const Factor* as_factor(const Dim& dim) {
  const Polynomial* size = Polynomial::of(dim);
  if (size == nullptr || size->terms.size() != 1) return nullptr;
  const Term& term = size->terms.front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

Dim slot_symbol(std::int64_t slot, Range range, std::string name) {
  return to_dim({.kind = Factor::Kind::slot, .id = slot, .range = range, .name = std::move(name)});
}

Dim index_symbol(Factor::Kind kind, std::int64_t id, const Dim& extent) {
  if (same(extent, 1)) return 0;
  const std::int64_t last = extent.max() == kHighest ? kHighest : extent.max() - 1;
  return to_dim(
      {.kind = kind, .id = id, .a = extent, .range = {0, std::max<std::int64_t>(last, 0)}});
}

std::strong_ordering compare(const Factor& a, const Factor& b) {
  if (&a == &b) return std::strong_ordering::equal;
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.id != b.id) return a.id <=> b.id;
  if (a.range != b.range) return a.range <=> b.range;
  const auto order = compare(a.a, b.a);
  return std::is_neq(order) ? order : compare(a.b, b.b);
}

std::strong_ordering compare(const Dim& a, const Dim& b) {
  const Polynomial* x = Polynomial::of(a);
  const Polynomial* y = Polynomial::of(b);
  if (x == nullptr && y == nullptr) return a.value() <=> b.value();
  if (x == y) return std::strong_ordering::equal;
  if (x == nullptr || y == nullptr)
    return x == nullptr ? std::strong_ordering::greater : std::strong_ordering::less;
  return std::lexicographical_compare_three_way(x->terms.begin(), x->terms.end(), y->terms.begin(),
                                                y->terms.end(), [](const Term& s, const Term& t) {
                                                  return s.coefficient != t.coefficient
                                                             ? s.coefficient <=> t.coefficient
                                                             : compare_factors(s, t);
                                                });
}

bool same(std::span<const Dim> a, std::span<const Dim> b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return same(x, y); });
}

std::uint64_t hash(const Dim& dim) {
  return dim.is_constant() ? dim.value() : Polynomial::of(dim)->hash;
}

bool any_factor(const Dim& dim, const std::function<bool(const Factor&)>& test) {
  if (dim.is_constant()) return false;
  for (const Term& term : Polynomial::of(dim)->terms) {
    for (const FactorRef& factor : term.factors) {
      if (test(*factor)) return true;
      if (factor->is_symbol()) continue;
      if (any_factor(factor->a, test) || any_factor(factor->b, test)) return true;
    }
  }
  return false;
}

bool mentions(const Dim& dim, const Dim& symbol) {
  const Factor* wanted = as_factor(symbol);
  return wanted != nullptr && any_factor(dim, [&](const Factor& factor) {
           return factor.kind == wanted->kind && factor.id == wanted->id;
         });
}

Dim substitute(const Dim& dim, const Replacement& replacement) {
  if (dim.is_constant()) return dim;
  Dim sum = 0;
  for (const Term& term : Polynomial::of(dim)->terms) {
    Term kept{term.coefficient, {}};
    Dim changed = 1;
    for (const FactorRef& factor : term.factors) {
      if (const std::optional<Dim> replaced = replacement(*factor)) {
        changed = changed * *replaced;
      } else if (factor->is_symbol()) {
        kept.factors.push_back(factor);
      } else {
        changed = changed * apply(factor->kind, substitute(factor->a, replacement),
                                  substitute(factor->b, replacement));
      }
    }
    sum = sum + to_dim(kept) * changed;
  }
  return sum;
}

Dim with_slots(const Dim& size, std::span<const Dim> slots) {
  return substitute(size, [&](const Factor& factor) {
    return factor.is_symbol() ? std::optional(slots[factor.id]) : std::nullopt;
  });
}

bool is_unbounded(const Dim& dim) {
  return any_factor(
      dim, [](const Factor& factor) { return factor.is_symbol() && factor.range.max == kHighest; });
}

bool is_open(const Dim& dim) {
  return any_factor(dim, [](const Factor& factor) { return factor.is_symbol() && !factor.source; });
}

Dim settled(const Dim& dim) {
  if (dim.is_constant()) return dim;
  return substitute(dim, [](const Factor& factor) -> std::optional<Dim> {
    return factor.source ? std::optional(factor.source->evaluate()) : std::nullopt;
  });
}

Dim with_known(const Dim& dim) {
  if (dim.is_constant()) return dim;
  return substitute(dim, [](const Factor& factor) -> std::optional<Dim> {
    return factor.source ? factor.source->known() : std::nullopt;
  });
}

std::int64_t evaluate(const Polynomial& size, std::span<const std::int64_t> slots) {
  std::int64_t sum = 0;
  for (const Term& term : size.terms) {
    std::int64_t value = term.coefficient;
    for (const FactorRef& factor : term.factors) {
      value = checked_multiply(value, evaluate(*factor, slots));
    }
    sum = checked_add(sum, value);
  }
  return sum;
}

Dim product(std::span<const Dim> sizes) {
  Dim result = 1;
  for (const Dim& size : sizes) result = result * size;
  return result;
}

}  // namespace lt::ir
