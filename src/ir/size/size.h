#pragma once

// The inside of `Dim`. Sizes, strides and the index expressions of fused loops are all polynomials
// in one canonical form, so that expressions which are equal by algebra are equal by structure.

#include <lt/dim.h>
#include <lt/shape.h>

#include <compare>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lt::ir {

/// Sound bounds. The extremes of `int64_t` stand for "no bound".
struct Range {
  std::int64_t min = std::numeric_limits<std::int64_t>::min();
  std::int64_t max = std::numeric_limits<std::int64_t>::max();

  auto operator<=>(const Range&) const = default;
};

/// Where a symbol that lazy code took from data gets its number.
class SizeSource {
 public:
  SizeSource() = default;
  SizeSource(const SizeSource&) = delete;
  SizeSource& operator=(const SizeSource&) = delete;
  virtual ~SizeSource() = default;

  /// Empty until it has been evaluated.
  virtual std::optional<std::int64_t> known() const = 0;
  virtual std::int64_t evaluate() const = 0;
};

/// Something that a polynomial cannot see into: a symbol, or a function of two sizes.
struct Factor {
  enum class Kind : std::uint8_t {
    declared,   ///< A symbol made by the user or taken from data. `id` is unique in the process.
    slot,       ///< The `id`th run-time number of a graph.
    axis,       ///< The position along a loop's axis, in [0, a).
    looked_up,  ///< An index that a loop has read from a tensor, in [0, a).
    quotient,   ///< floor(a / b)
    remainder,  ///< a - b * floor(a / b)
    minimum,
    maximum,
    broadcast,  ///< a == 1 ? b : a
  };

  bool is_symbol() const { return kind <= Kind::looked_up; }
  /// Whether it is a symbol that varies in a loop.
  bool is_index() const { return kind == Kind::axis || kind == Kind::looked_up; }

  Kind kind = Kind::declared;
  std::int64_t id = 0;
  Dim a{};
  Dim b{};
  Range range{};
  std::string name{};
  std::shared_ptr<const SizeSource> source{};
};
using FactorRef = std::shared_ptr<const Factor>;

struct Term {
  std::int64_t coefficient = 0;
  std::vector<FactorRef> factors;  ///< Sorted. Empty for the constant term.
};

struct Polynomial {
  /// The terms of `dim`, highest degree first.
  static std::vector<Term> terms_of(const Dim& dim);
  /// Null for a constant.
  static const Polynomial* of(const Dim& dim) { return dim.expression_.get(); }
  /// Sorts and merges.
  static Dim sum(std::vector<Term> terms);

  std::vector<Term> terms;
  Range range;
  std::uint64_t hash = 0;
  std::int64_t weight = 0;
};

Dim to_dim(Factor factor);
Dim to_dim(const Term& term);
/// The factor that `dim` consists of, or null.
const Factor* as_factor(const Dim& dim);

/// A symbol of kind `declared` that differs from every other.
Dim new_symbol(Range range, std::string name = {});
Dim slot_symbol(std::int64_t slot, Range range, std::string name = {});
/// A symbol of kind `axis` or `looked_up`.
Dim index_symbol(Factor::Kind kind, std::int64_t id, const Dim& extent);
/// The size that `a` and `b` broadcast to, if they do.
Dim broadcast_size(const Dim& a, const Dim& b);

std::strong_ordering compare(const Dim& a, const Dim& b);
std::strong_ordering compare(const Factor& a, const Factor& b);
/// Equal for every value of the symbols, as far as structure shows. Unlike `==`, never throws.
inline bool same(const Dim& a, const Dim& b) {
  return a.is_constant() ? b.is_constant() && a.value() == b.value() : std::is_eq(compare(a, b));
}
bool same(std::span<const Dim> a, std::span<const Dim> b);
std::uint64_t hash(const Dim& dim);

/// How many factors a walk over `dim` meets.
inline std::int64_t weight(const Dim& dim) {
  return dim.is_constant() ? 0 : Polynomial::of(dim)->weight;
}

inline std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  const std::uint64_t product = (seed ^ value) * 0x9E3779B97F4A7C15U;
  return product ^ (product >> 29U);
}

/// True only if `a <= b` for every value of the symbols. False means "not known".
bool provably_le(const Dim& a, const Dim& b);
bool provably_lt(const Dim& a, const Dim& b);
/// As `provably_le(0, dim)`, given that none of `sizes` is negative.
bool provably_nonnegative(const Dim& dim, std::span<const Dim> sizes);

struct Division {
  Dim quotient;
  Dim remainder;
};
Division divide(const Dim& a, const Dim& b);

/// Whether `test` holds for any factor of `dim`, nested ones included.
bool any_factor(const Dim& dim, const std::function<bool(const Factor&)>& test);
bool mentions(const Dim& dim, const Dim& symbol);

/// Replaces each factor for which `replacement` gives a size, and simplifies.
using Replacement = std::function<std::optional<Dim>(const Factor&)>;
Dim substitute(const Dim& dim, const Replacement& replacement);

/// `size` with each slot replaced by its entry of `slots`.
Dim with_slots(const Dim& size, std::span<const Dim> slots);
/// Whether it mentions a symbol that has no upper bound.
bool is_unbounded(const Dim& dim);

/// Whether it mentions a symbol with no source, which only a compiled function's call gives a
/// value.
bool is_open(const Dim& dim);
/// With numbers for the symbols that have a source, which evaluates those. Lazy code is left with a
/// number, and a trace with its own symbols.
Dim settled(const Dim& dim);
/// With numbers for the symbols that have been evaluated already.
Dim with_known(const Dim& dim);

/// The value of a size whose symbols are all slots. A division by zero gives 0.
std::int64_t evaluate(const Polynomial& size, std::span<const std::int64_t> slots);
inline std::int64_t evaluate(const Dim& dim, std::span<const std::int64_t> slots) {
  return dim.is_constant() ? dim.value() : evaluate(*Polynomial::of(dim), slots);
}

Dim product(std::span<const Dim> sizes);

/// Without the bound that `to_string` appends.
std::string formula(const Dim& dim);

}  // namespace lt::ir
