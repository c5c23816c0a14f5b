#include <lt/lt.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/indexing/indexing.h"

namespace lt {

using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::to_tensor;
using record::RandomStream;

namespace {

constexpr auto kFirstMultiplier = static_cast<std::int64_t>(0xBF58476D1CE4E5B9U);
constexpr auto kSecondMultiplier = static_cast<std::int64_t>(0x94D049BB133111EBU);

const Generator& default_generator() {
  static const Generator& generator = *new Generator(0);  // Outlives the host's static objects.
  return generator;
}

/// The highest `count` bits.
Expr top_bits(const Expr& x, int count) {
  return apply(prim::shr, x, x.like(64 - count)) & x.like(~std::uint64_t{0} >> (64 - count));
}

/// The start of a range with `each` numbers for every element.
Dim reserve(const Shape& shape, int each, const std::optional<Generator>& generator) {
  record::check_limits(i64, shape);
  return record::reserve(RandomStream::of(generator.value_or(default_generator())),
                         ir::product(shape) * each);
}

/// The generator's counter for each element: number `which` of its `each`.
Expr counters(const Shape& shape, const Dim& start, int which = 0, int each = 1) {
  Expr z({prim::iota, {}, {i64, shape}}, ir::Operands());
  if (each > 1) z = z * z.like(each) + z.like(which);
  return Expr::argument(start, i64, shape) +
         z * z.like(static_cast<std::int64_t>(RandomStream::kStep));
}

/// 64 random bits for each counter.
Expr random_bits(Expr z) {
  z = (z ^ top_bits(z, 34)) * z.like(kFirstMultiplier);
  z = (z ^ top_bits(z, 37)) * z.like(kSecondMultiplier);
  return z ^ top_bits(z, 33);
}

/// In [0, 1), with no more bits than `type` has, so that it never rounds up to 1.
Expr uniform(const Expr& random, DType type) {
  if (!is_floating(type))
    fail(ErrorKind::type,
         "the type must be floating-point, but got " + std::string(to_string(type)));
  const int bits = traits_of(type).digits;
  // Not every processor converts 64-bit integers in vectors.
  const Expr whole = top_bits(random, bits).to(bits < 32 ? i32 : i64).to(arithmetic_type(type));
  return whole * whole.like(1.0 / static_cast<double>(std::uint64_t{1} << bits));
}

/// The cosine of a uniform angle, which is distributed as the sine of one within a quarter turn.
Expr random_cosine(const Expr& u) {
  if (u.dtype() == f64) return apply(prim::cos, u * u.like(2 * std::numbers::pi));
  // Taylor's polynomial. Half a step makes the angles symmetric.
  const Expr angle = (u - u.like(0.5 - 0x1p-25)) * u.like(std::numbers::pi);
  const Expr square = angle * angle;
  Expr sum = u.like(-1.0 / 39916800);
  for (const double c : {1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6, 1.0})
    sum = apply(prim::fma, sum, square, u.like(c));
  return angle * sum;
}

/// The whole part of `range` times a random fraction of four 31-bit digits, from the last digit up.
Expr fraction_of(const Expr& range, const Expr& counter) {
  const auto high = [](const Expr& x) { return apply(prim::shr, x, x.like(31)); };
  const auto low = [](const Expr& x) { return x & x.like(0x7FFFFFFF); };
  // The second counter is half the generator's period away, where no other draw will come.
  const Expr opposite = counter ^ counter.like(std::numeric_limits<std::int64_t>::min());
  Expr carry = range.like(0);
  for (const Expr& bits : {random_bits(counter), random_bits(opposite)}) {
    for (const Expr& digit : {low(bits), low(high(bits))})
      carry = digit * high(range) + high(carry) + high(digit * low(range) + low(carry));
  }
  return carry;
}

/// Integers below `range`. A remainder of 63 bits serves, unless more than one draw in a million
/// would fall into the incomplete last round of the range.
Expr below(const Dim& range, const Expr& counter) {
  constexpr std::int64_t kHarmless = std::int64_t{1} << 43;
  const Expr limit = Expr::argument(range, i64, counter.shape());
  Expr remainder = apply(prim::rem, top_bits(random_bits(counter), 63), limit);
  if (range.max() <= kHarmless) return remainder;
  const Expr last = apply(prim::rem, limit.like(std::numeric_limits<std::int64_t>::max()), limit);
  const Expr is_even = (last < limit.like(kHarmless)) | (last == limit - limit.like(1));
  return select(is_even, remainder, fraction_of(limit, counter));
}

}  // namespace

const std::shared_ptr<RandomStream>& RandomStream::of(const Generator& generator) {
  return generator.stream_;
}

Generator::Generator(std::uint64_t seed) : stream_(std::make_shared<RandomStream>()) {
  manual_seed(seed);
}

void Generator::manual_seed(std::uint64_t seed) const {
  // Scrambled, so that no simple pair of seeds gives one sequence with a shift.
  seed = (seed + 1) * kFirstMultiplier;
  stream_->restart((seed ^ (seed >> 32U)) * kSecondMultiplier);
}

void manual_seed(std::uint64_t seed) { default_generator().manual_seed(seed); }

Tensor rand(const Shape& shape, std::optional<DType> given,
            const std::optional<Generator>& generator, Location where) {
  const OpScope scope("rand", where);
  const DType dtype = given.value_or(f32);
  record::check_limits(dtype, shape);
  return to_tensor(uniform(random_bits(counters(shape, reserve(shape, 1, generator))), dtype),
                   dtype);
}

Tensor randn(const Shape& shape, std::optional<DType> given,
             const std::optional<Generator>& generator, Location where) {
  const OpScope scope("randn", where);
  const DType dtype = given.value_or(f32);
  record::check_limits(dtype, shape);
  // Box and Muller's transform.
  const DType type = is_floating(dtype) ? arithmetic_type(dtype) : dtype;
  // One number has the bits for two of f32.
  const int each = type == f64 ? 2 : 1;
  const Dim start = reserve(shape, each, generator);
  const Expr first = random_bits(counters(shape, start, 0, each));
  const Expr second = each == 2 ? random_bits(counters(shape, start, 1, each))
                                : apply(prim::shl, first, first.like(32));
  const Expr u = uniform(first, type);
  const Expr radius = apply(prim::sqrt, apply(prim::log, u.like(1) - u) * u.like(-2));
  return to_tensor(radius * random_cosine(uniform(second, type)), dtype);
}

Tensor randint(const Dim& low, const Dim& high, const Shape& shape, std::optional<DType> given,
               const std::optional<Generator>& generator, Location where) {
  const OpScope scope("randint", where);
  const DType dtype = given.value_or(i64);
  record::check_limits(dtype, shape);
  ops::require({ops::Relation::at_most, low + 1, high, "low must be below high", ErrorKind::value},
               [&] { return to_string(low) + " and " + to_string(high); });
  ops::require_fit(low, dtype);
  ops::require_fit(high - 1, dtype);
  if (is_floating(dtype)) {
    ops::require(
        {ops::Relation::at_most, max(-low, high - 1), std::int64_t{1} << traits_of(dtype).digits,
         "the type must hold every integer of the range", ErrorKind::value},
        [&] {
          return to_string(low) + " to " + to_string(high) + " in " + std::string(to_string(dtype));
        });
  }
  const Expr drawn = below(high - low, counters(shape, reserve(shape, 1, generator)));
  return to_tensor(drawn + Expr::argument(low, i64, shape), dtype);
}

Tensor multinomial(const Input& weights, const Dim& num_samples, Flag replacement,
                   const std::optional<Generator>& generator) {
  const OpScope scope("multinomial", weights);
  ops::require_real(weights);
  if (weights.rank() != 1 && weights.rank() != 2)
    fail(ErrorKind::shape,
         "the weights must have one or two dimensions, but got " + ops::describe(weights));
  ops::require({ops::Relation::at_most, 1, num_samples, "the number of samples must be positive",
                ErrorKind::value},
               [&] { return to_string(num_samples); });
  ops::require({ops::Relation::at_most, replacement ? 1 : num_samples, weights.dim(-1),
                "there must be enough classes to draw from", ErrorKind::value},
               [&] { return to_string(num_samples) + " samples of " + ops::describe(weights); });
  const Tensor usable = all(isfinite(weights) & (weights >= 0), -1, /*keepdim=*/true) &
                        (sum(weights > 0, -1, /*keepdim=*/true) >= (replacement ? 1 : num_samples));
  const Tensor w =
      to_tensor(expect(expr_of(weights).to(f64), expr_of(usable).broadcast(weights.shape()),
                       ir::DataCheck::Kind::weights));
  if (!replacement) {
    // The class whose exponential clock, at the rate of its weight, rings first.
    const Tensor times = log(-log(rand(w.shape(), f64, generator))) - log(w);
    return topk(where(w > 0, times, std::numeric_limits<double>::infinity()), num_samples, -1,
                /*largest=*/false)
        .indices;
  }
  Shape shape = w.shape();
  shape.back() = num_samples;
  const Tensor totals = cumsum(w / amax(w, -1, /*keepdim=*/true), -1);
  return searchsorted(totals / totals.narrow(-1, -1, 1), rand(shape, f64, generator),
                      /*right=*/true);
}

Tensor rand_like(const Input& x, std::optional<DType> dtype,
                 const std::optional<Generator>& generator) {
  const OpScope scope("rand_like", x);
  return rand(x.shape(), dtype.value_or(x.dtype()), generator);
}

Tensor randn_like(const Input& x, std::optional<DType> dtype,
                  const std::optional<Generator>& generator) {
  const OpScope scope("randn_like", x);
  return randn(x.shape(), dtype.value_or(x.dtype()), generator);
}

Tensor randperm(const Dim& n, std::optional<DType> dtype, const std::optional<Generator>& generator,
                Location where) {
  const OpScope scope("randperm", where);
  ops::require_fit(max(n - 1, 0), dtype.value_or(i64));
  // Different counters have different bits, so there are no ties to favour the first order.
  return argsort(to_tensor(random_bits(counters({n}, reserve({n}, 1, generator)))))
      .to(dtype.value_or(i64));
}

Tensor Generator::state(Location where) const {
  const OpScope scope("Generator::state", where);
  if (record::context().is_tracing())
    fail(ErrorKind::trace, "each call of a function moves the state: read it outside");
  return tensor(std::vector{static_cast<std::int64_t>(stream_->position())}, Shape());
}

void Generator::set_state(const Input& state) const {
  const OpScope scope("Generator::set_state", state);
  if (state.dtype() != i64 || state.rank() != 0)
    fail(ErrorKind::argument, "the state must be a 0-d i64, but got " + ops::describe(state));
  stream_->restart(static_cast<std::uint64_t>(state.item<std::int64_t>()));
}

Tensor dropout(const Input& x, Real p, const std::optional<Generator>& generator) {
  const OpScope scope("dropout", x);
  ops::require_real(x);
  const double share = p.value();
  if (std::isnan(share) || share < 0 || share > 1)
    fail(ErrorKind::value, "p must be from 0 to 1, but got " + std::to_string(share));
  if (share == 0) return x.clone();
  const Tensor factors = (rand_like(x, f32, generator) >= share).to(arithmetic_type(x.dtype())) *
                         (share < 1 ? 1 / (1 - share) : 0);
  return to_tensor(ops::widened(x) * expr_of(factors), x.dtype());
}

}  // namespace lt
