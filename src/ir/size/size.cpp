// The canonical form of sizes: building, comparing, rewriting and evaluating it.

#include "ir/size/size.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/ensure.h"
#include "base/integer.h"
#include "ir/size/sharing.h"

namespace lt::ir {
namespace {

/// Weights double with each level of sharing, and stop here.
constexpr std::int64_t kHeaviest = std::int64_t{1} << 60;

class Comparison {
 public:
  std::strong_ordering of(const Factor& a, const Factor& b) {
    if (&a == &b) return std::strong_ordering::equal;
    if (a.kind != b.kind) return a.kind <=> b.kind;
    if (a.id != b.id) return a.id <=> b.id;
    if (a.range != b.range) return a.range <=> b.range;
    const auto order = of(a.a, b.a);
    return std::is_neq(order) ? order : of(a.b, b.b);
  }

  /// Higher degrees first, so that the first term leads a polynomial division.
  std::strong_ordering of_factors(const Term& a, const Term& b) {
    if (a.factors.size() != b.factors.size()) return b.factors.size() <=> a.factors.size();
    for (std::size_t i = 0; i < a.factors.size(); ++i) {
      if (const auto order = of(*a.factors[i], *b.factors[i]); std::is_neq(order)) return order;
    }
    return std::strong_ordering::equal;
  }

  std::strong_ordering of(const Dim& a, const Dim& b) {
    const Polynomial* x = Polynomial::of(a);
    const Polynomial* y = Polynomial::of(b);
    if (x == nullptr && y == nullptr) return a.value() <=> b.value();
    if (x == y) return std::strong_ordering::equal;
    if (x == nullptr || y == nullptr)
      return x == nullptr ? std::strong_ordering::greater : std::strong_ordering::less;
    if (!is_heavy(*x) && !is_heavy(*y)) return of_terms(*x, *y);
    if (x->weight != y->weight) return y->weight <=> x->weight;
    if (x->hash != y->hash) return x->hash <=> y->hash;
    // The first difference ends the whole comparison, so a pair that is met again was equal.
    if (!met_) met_ = std::make_unique<Pairs>();
    return met_->emplace(x, y).second ? of_terms(*x, *y) : std::strong_ordering::equal;
  }

 private:
  using Pairs = std::set<std::pair<const Polynomial*, const Polynomial*>>;

  std::strong_ordering of_terms(const Polynomial& x, const Polynomial& y) {
    return std::lexicographical_compare_three_way(x.terms.begin(), x.terms.end(), y.terms.begin(),
                                                  y.terms.end(), [&](const Term& s, const Term& t) {
                                                    return s.coefficient != t.coefficient
                                                               ? s.coefficient <=> t.coefficient
                                                               : of_factors(s, t);
                                                  });
  }

  std::unique_ptr<Pairs> met_;
};

std::strong_ordering compare_factors(const Term& a, const Term& b) {
  return Comparison().of_factors(a, b);
}

std::int64_t weight_of(const Factor& factor) {
  return 1 + (factor.is_symbol() ? 0 : weight(factor.a) + weight(factor.b));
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

/// What a walk over a heavy size has made of the functions in it. Other walks have none.
template <class Result>
using Memo = std::unordered_map<const Factor*, Result>;

template <class Result, class Compute>
Result memoized(Memo<Result>* memo, const Factor& factor, const Compute& compute) {
  if (memo == nullptr) return compute();
  if (const auto found = memo->find(&factor); found != memo->end()) return found->second;
  Result result = compute();
  memo->emplace(&factor, result);
  return result;
}

std::int64_t apply(Factor::Kind kind, std::int64_t a, std::int64_t b) {
  switch (kind) {
    case Factor::Kind::quotient: return floor_divide(a, b);
    case Factor::Kind::remainder: return floor_remainder(a, b);
    case Factor::Kind::minimum: return std::min(a, b);
    case Factor::Kind::maximum: return std::max(a, b);
    default: return a == 1 ? b : a;
  }
}

std::int64_t value_of(const Polynomial& size, std::span<const std::int64_t> slots,
                      Memo<std::int64_t>* memo) {
  const auto operand = [&](const Dim& dim) {
    return dim.is_constant() ? dim.value() : value_of(*Polynomial::of(dim), slots, memo);
  };
  const auto number = [&](const Factor& factor) {
    if (factor.kind == Factor::Kind::slot) return slots[factor.id];
    ensure(!factor.is_symbol(), "a size mentions a symbol that has no value");
    return memoized(memo, factor,
                    [&] { return apply(factor.kind, operand(factor.a), operand(factor.b)); });
  };
  std::int64_t sum = 0;
  for (const Term& term : size.terms) {
    std::int64_t value = term.coefficient;
    for (const FactorRef& factor : term.factors) value = checked_multiply(value, number(*factor));
    sum = checked_add(sum, value);
  }
  return sum;
}

bool search(const Dim& dim, const std::function<bool(const Factor&)>& test, Memo<bool>* memo) {
  if (dim.is_constant()) return false;
  const auto holds = [&](const FactorRef& factor) {
    if (factor->is_symbol()) return test(*factor);
    return memoized(memo, *factor, [&] {
      return test(*factor) || search(factor->a, test, memo) || search(factor->b, test, memo);
    });
  };
  return std::ranges::any_of(Polynomial::of(dim)->terms, [&](const Term& term) {
    return std::ranges::any_of(term.factors, holds);
  });
}

/// Nothing if no factor changes, which keeps the size shared and spares it new proofs.
std::optional<Dim> replaced(const Dim& dim, const Replacement& replacement,
                            Memo<std::optional<Dim>>* memo) {
  if (dim.is_constant()) return {};
  const auto image = [&](const Factor& factor) {
    if (factor.is_symbol()) return replacement(factor);
    return memoized(memo, factor, [&]() -> std::optional<Dim> {
      if (std::optional<Dim> whole = replacement(factor)) return whole;
      const std::optional<Dim> a = replaced(factor.a, replacement, memo);
      const std::optional<Dim> b = replaced(factor.b, replacement, memo);
      if (!a && !b) return {};
      return apply(factor.kind, a.value_or(factor.a), b.value_or(factor.b));
    });
  };
  if (const Factor* only = as_factor(dim)) return image(*only);
  std::vector<Term> terms;
  bool has_changed = false;
  for (const Term& term : Polynomial::of(dim)->terms) {
    Term kept{term.coefficient, {}};
    std::optional<Dim> changed;
    for (const FactorRef& factor : term.factors) {
      if (const std::optional<Dim> other = image(*factor)) {
        changed = changed.value_or(1) * *other;
      } else {
        kept.factors.push_back(factor);
      }
    }
    if (changed) {
      has_changed = true;
      std::ranges::move(Polynomial::terms_of(to_dim(kept) * *changed), std::back_inserter(terms));
    } else {
      terms.push_back(std::move(kept));
    }
  }
  return has_changed ? std::optional(Polynomial::sum(std::move(terms))) : std::nullopt;
}

}  // namespace

std::vector<Term> Polynomial::terms_of(const Dim& dim) {
  if (dim.expression_) return dim.expression_->terms;
  if (dim.value_ == 0) return {};
  return {Term{dim.value_, {}}};
}

Dim Polynomial::sum(std::vector<Term> terms) {
  const auto before = [](const Term& a, const Term& b) {
    return std::is_lt(compare_factors(a, b));
  };
  // An addition gives two sorted runs.
  if (const auto middle = std::ranges::is_sorted_until(terms, before); middle != terms.end()) {
    if (!std::is_sorted(middle, terms.end(), before)) std::sort(middle, terms.end(), before);
    std::vector<Term> merged;
    merged.reserve(terms.size());
    std::merge(std::make_move_iterator(terms.begin()), std::make_move_iterator(middle),
               std::make_move_iterator(middle), std::make_move_iterator(terms.end()),
               std::back_inserter(merged), before);
    terms = std::move(merged);
  }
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
      result.weight = std::min(result.weight + weight_of(*factor), kHeaviest);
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

Dim to_dim(const Term& term) {
  return term.factors.empty() ? Dim(term.coefficient) : Polynomial::sum({term});
}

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

std::strong_ordering compare(const Factor& a, const Factor& b) { return Comparison().of(a, b); }

std::strong_ordering compare(const Dim& a, const Dim& b) { return Comparison().of(a, b); }

bool same(std::span<const Dim> a, std::span<const Dim> b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return same(x, y); });
}

std::uint64_t hash(const Dim& dim) {
  return dim.is_constant() ? dim.value() : Polynomial::of(dim)->hash;
}

bool is_involved(const Dim& size) {
  constexpr std::int64_t kMost = 32;
  if (weight(size) <= kMost) return false;
  std::vector<const Factor*> distinct;
  for (const Term& term : Polynomial::of(size)->terms) {
    for (const FactorRef& factor : term.factors) {
      const auto is_equal = [&](const Factor* other) {
        return std::is_eq(compare(*other, *factor));
      };
      if (weight_of(*factor) > kMost) return true;
      if (std::ranges::none_of(distinct, is_equal)) distinct.push_back(factor.get());
      if (std::ssize(distinct) > kMost) return true;
    }
  }
  return false;
}

bool any_factor(const Dim& dim, const std::function<bool(const Factor&)>& test) {
  if (!is_heavy(dim)) return search(dim, test, nullptr);
  Memo<bool> memo;
  return search(dim, test, &memo);
}

bool mentions(const Dim& dim, const Dim& symbol) {
  const Factor* wanted = as_factor(symbol);
  return wanted != nullptr && any_factor(dim, [&](const Factor& factor) {
           return factor.kind == wanted->kind && factor.id == wanted->id;
         });
}

Dim substitute(const Dim& dim, const Replacement& replacement) {
  Memo<std::optional<Dim>> memo;
  return replaced(dim, replacement, is_heavy(dim) ? &memo : nullptr).value_or(dim);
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
  if (!is_heavy(size)) return value_of(size, slots, nullptr);
  Memo<std::int64_t> memo;
  return value_of(size, slots, &memo);
}

Dim product(std::span<const Dim> sizes) {
  Dim result = 1;
  for (const Dim& size : sizes) result = result * size;
  return result;
}

}  // namespace lt::ir
