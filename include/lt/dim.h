#pragma once

#include <lt/dtype.h>
#include <lt/error.h>
#include <type_traits>

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <utility>

namespace lt {

namespace ir {
struct Polynomial;
}

class Tensor;

namespace detail {
/// Throws for an unsigned number that would become a negative one.
template <Integer T>
std::int64_t to_int64(T value) {
  if constexpr (std::is_unsigned_v<T> && sizeof(T) >= sizeof(std::int64_t)) {
    if (value > INT64_MAX)
      throw Error(ErrorKind::bound, "an integer must fit in i64, but got " + std::to_string(value));
  }
  return static_cast<std::int64_t>(value);
}
}  // namespace detail

/// A size: a number, or an expression over symbols whose values are known only at run time.
class LT_API Dim {
 public:
  Dim() = default;
  template <Integer T>
  Dim(T value) : value_(detail::to_int64(value)) {}

  /// A new symbol that may be any size from 0 on. The name appears in errors.
  static Dim any(std::string name = "n");
  /// A new symbol in [0, max].
  static Dim up_to(std::int64_t max, std::string name = "n", Location where = Location::current());
  /// A new symbol in [min, max].
  static Dim between(std::int64_t min, std::int64_t max, std::string name = "n",
                     Location where = Location::current());

  /// The element of a one-element integer tensor, which must be in [0, max], as a new symbol.
  static Dim from(const Tensor& tensor, std::int64_t max, Location where = Location::current());

  bool is_constant() const { return expression_ == nullptr; }
  /// The number. Lazy code evaluates it if need be; a symbol of a trace has none, and throws.
  std::int64_t value(Location where = Location::current()) const {
    return expression_ ? symbolic_value(where) : value_;
  }
  /// Bounds that hold for every value of the symbols.
  std::int64_t min() const;
  std::int64_t max() const;

 private:
  friend struct ir::Polynomial;
  std::int64_t symbolic_value(Location where) const;

  std::int64_t value_ = 0;
  std::shared_ptr<const ir::Polynomial> expression_;
};

LT_API Dim operator+(const Dim& a, const Dim& b);
LT_API Dim operator-(const Dim& a, const Dim& b);
LT_API Dim operator-(const Dim& a);
LT_API Dim operator*(const Dim& a, const Dim& b);
/// Rounds down, like Python's `//`.
LT_API Dim operator/(const Dim& a, const Dim& b);
/// Takes the divisor's sign, like Python's `%`.
LT_API Dim operator%(const Dim& a, const Dim& b);
LT_API Dim min(const Dim& a, const Dim& b);
LT_API Dim max(const Dim& a, const Dim& b);

/// If the answer depends on a symbol, lazy code evaluates it. A trace throws, and never freezes a
/// guess.
LT_API bool operator==(const Dim& a, const Dim& b);
LT_API bool operator<(const Dim& a, const Dim& b);
inline bool operator>(const Dim& a, const Dim& b) { return b < a; }
inline bool operator<=(const Dim& a, const Dim& b) { return !(b < a); }
inline bool operator>=(const Dim& a, const Dim& b) { return !(a < b); }

/// "384", "tokens<=512" or "(2*n + 1)<=9". A size that has been evaluated is its number.
LT_API std::string to_string(const Dim& dim);
LT_API std::ostream& operator<<(std::ostream& out, const Dim& dim);

}  // namespace lt
