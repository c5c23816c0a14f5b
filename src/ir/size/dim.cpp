// What users see of a size: making symbols, asking about them, printing them.

#include <atomic>
#include <ostream>
#include <utility>

#include "base/integer.h"
#include "ir/size/sharing.h"
#include "ir/size/size.h"

namespace lt {
namespace ir {
namespace {

std::string grouped(const Dim& dim) {
  const Factor* factor = as_factor(dim);
  const bool plain = dim.is_constant() || (factor != nullptr && factor->is_symbol());
  return plain ? formula(dim) : "(" + formula(dim) + ")";
}

std::string formula(const Factor& factor) {
  // Text cannot share its parts, and would double with each level.
  if (!factor.is_symbol() && (is_heavy(factor.a) || is_heavy(factor.b))) return "(...)";
  const auto call = [&](const std::string& name) {
    return name + "(" + ir::formula(factor.a) + ", " + ir::formula(factor.b) + ")";
  };
  switch (factor.kind) {
    case Factor::Kind::axis: return "i" + std::to_string(factor.id);
    case Factor::Kind::looked_up: return "k" + std::to_string(factor.id);
    case Factor::Kind::quotient: return "(" + grouped(factor.a) + "/" + grouped(factor.b) + ")";
    case Factor::Kind::remainder: return "(" + grouped(factor.a) + "%" + grouped(factor.b) + ")";
    case Factor::Kind::minimum: return call("min");
    case Factor::Kind::maximum: return call("max");
    case Factor::Kind::broadcast: return call("broadcast");
    default: return factor.name.empty() ? "s" + std::to_string(factor.id) : factor.name;
  }
}

}  // namespace

Dim new_symbol(Range range, std::string name) {
  static std::atomic<std::int64_t> symbols{0};
  return to_dim({.id = symbols++, .range = range, .name = std::move(name)});
}

std::string formula(const Dim& dim) {
  if (dim.is_constant()) return std::to_string(dim.value());
  std::string text;
  for (const Term& term : Polynomial::of(dim)->terms) {
    std::string part = std::to_string(term.coefficient);
    const bool negative = term.coefficient < 0;
    if (negative) part.erase(0, 1);
    if (part == "1" && !term.factors.empty()) part.clear();
    for (const FactorRef& factor : term.factors) {
      part += part.empty() ? "" : "*";
      part += formula(*factor);
    }
    if (negative) text += text.empty() ? "-" : " - ";
    if (!negative && !text.empty()) text += " + ";
    text += part;
  }
  return text;
}

}  // namespace ir

namespace {

/// The numbers of two sizes whose order does not follow from their form.
std::pair<std::int64_t, std::int64_t> numbers_of(const Dim& a, const Dim& b) {
  const Dim first = ir::settled(a);
  const Dim second = ir::settled(b);
  if (first.is_constant() && second.is_constant()) return {first.value(), second.value()};
  throw Error(ErrorKind::trace, "the comparison of " + to_string(a) + " with " + to_string(b) +
                                    " depends on sizes that are known only at run time");
}

}  // namespace

Dim Dim::any(std::string name) { return between(0, kHighest, std::move(name)); }

Dim Dim::up_to(std::int64_t max, std::string name, Location where) {
  return between(0, max, std::move(name), where);
}

Dim Dim::between(std::int64_t min, std::int64_t max, std::string name, Location where) {
  if (min < 0 || min > max) {
    throw Error(ErrorKind::bound, "Dim",
                "the bounds of " + name + " must satisfy 0 <= min <= max, but got " +
                    std::to_string(min) + " and " + std::to_string(max),
                where);
  }
  return ir::new_symbol({min, max}, std::move(name));
}

std::int64_t Dim::min() const { return expression_ ? expression_->range.min : value_; }
std::int64_t Dim::max() const { return expression_ ? expression_->range.max : value_; }

std::int64_t Dim::symbolic_value(Location where) const {
  if (const Dim number = ir::settled(*this); number.is_constant()) return number.value_;
  throw Error(ErrorKind::trace, "Dim::value",
              ir::formula(*this) + " has no number until the compiled function runs", where);
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return a.value() == b.value();
  if (ir::provably_le(a, b) && ir::provably_le(b, a)) return true;
  if (ir::provably_lt(a, b) || ir::provably_lt(b, a)) return false;
  const auto [first, second] = numbers_of(a, b);
  return first == second;
}

bool operator<(const Dim& a, const Dim& b) {
  if (ir::provably_le(b, a)) return false;
  if (ir::provably_lt(a, b)) return true;
  const auto [first, second] = numbers_of(a, b);
  return first < second;
}

std::string to_string(const Dim& dim) {
  const Dim shown = ir::with_known(dim);
  if (shown.is_constant() || shown.max() == kHighest) return ir::formula(shown);
  const bool sum = ir::Polynomial::of(shown)->terms.size() > 1;
  return (sum ? ir::grouped(shown) : ir::formula(shown)) + "<=" + std::to_string(shown.max());
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const Dim& size : shape) {
    text += text.size() > 1 ? ", " : "";
    text += to_string(size);
  }
  return text + "]";
}

std::ostream& operator<<(std::ostream& out, const Dim& dim) { return out << to_string(dim); }
std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }

}  // namespace lt
