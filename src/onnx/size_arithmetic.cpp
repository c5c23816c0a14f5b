#include "onnx/size_arithmetic.h"

#include <lt/ops/create.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <unordered_map>

#include "onnx/operators/operators.h"

namespace lt::onnx {
namespace {

using Kind = Number::Kind;
using Maybe = std::optional<Number>;

// Operators that move elements.

/// Gives the element at these coordinates of the result.
using ElementRule = std::function<Maybe(Integers at)>;

const Number& element_of(const Value& value, const Integers& at) {
  const Shape& shape = value.tensor.shape();
  std::int64_t position = 0;
  // Counting from the end, and with a remainder, this broadcasts and tiles too.
  for (std::size_t i = 0; i < shape.size(); ++i)
    position = position * shape[i].value() + at[at.size() - shape.size() + i] % shape[i].value();
  return (*value.numbers)[position];
}

ElementRule in_order(const Call& call) {
  return [&, next = std::size_t{0}](const Integers& /*at*/) mutable {
    return (*call.value(0).numbers)[next++];
  };
}

ElementRule repeated(const Call& call) {
  return [&](const Integers& at) { return element_of(call.value(0), at); };
}

ElementRule transposed(const Call& call) {
  return [&, order = permutation_of(call)](const Integers& at) {
    Integers from(at.size());
    for (std::size_t i = 0; i < at.size(); ++i) from[axis_in(order[i], std::ssize(at))] = at[i];
    return element_of(call.value(0), from);
  };
}

ElementRule sliced(const Call& call) {
  const auto is_known = [&](const Value& input) {
    return !input.exists() ||
           (input.numbers && std::ranges::all_of(*input.numbers, &Number::is_constant));
  };
  if (!std::ranges::all_of(std::span(call.inputs()).subspan(1), is_known)) return {};
  return [&, ranges = ranges_of_slice(call)](Integers at) {
    for (const auto& [axis, start, end, step] : ranges) {
      const std::int64_t size = call[0].size(axis);
      const std::int64_t first = start.value() < 0 ? start.value() + size : start.value();
      at[axis] = std::clamp<std::int64_t>(first, 0, size - 1) + at[axis] * step;
    }
    return element_of(call.value(0), at);
  };
}

ElementRule gathered(const Call& call) {
  if (!call.value(1).numbers) return {};
  const std::int64_t axis = axis_in(call.integer("axis", 0), call[0].rank());
  return [&, axis, size = call[0].size(axis), rank = call[1].rank()](Integers at) -> Maybe {
    const Number& index = element_of(call.value(1), {at.begin() + axis, at.begin() + axis + rank});
    if (!index.is_constant() || index.numerator < -size || index.numerator >= size) return {};
    at.insert(at.erase(at.begin() + axis, at.begin() + axis + rank),
              (index.numerator.value() + size) % size);
    return element_of(call.value(0), at);
  };
}

/// One size from data need not spoil the others in its list.
ElementRule concatenated(const Call& call) {
  if (std::ranges::none_of(call.inputs(),
                           [](const Value& part) { return part.numbers != nullptr; }))
    return {};
  const auto is_fixed = [&](const Tensor& part) {
    return part.rank() == call[0].rank() && fixed_count(part.shape()) >= 0;
  };
  if (!std::ranges::all_of(call.tensors(), is_fixed)) return {};
  return [&, axis = axis_in(call.integer("axis", 1), call[0].rank())](Integers at) -> Maybe {
    std::size_t i = 0;
    while (at[axis] >= call[i].size(axis)) at[axis] -= call[i++].size(axis);
    if (call.value(i).numbers) return element_of(call.value(i), at);
    // A constant can still be read as a whole.
    if (call.value(i).is_constant) return {};
    Tensor element = call[i];
    for (const std::int64_t position : at) element = element[position];
    return Number::of_data(element);
  };
}

ElementRule filled(const Call& call) {
  const Attribute* value = call.attribute("value");
  return [number = value != nullptr ? read_numbers(value->tensor).at(0) : Number::of_real(0)](
             const Integers& /*at*/) { return number; };
}

ElementRule counted(const Call& call) {
  if (is_floating(call[0].dtype()) || !call.value(2).numbers) return {};
  const Number& start = call.value(0).numbers->at(0);
  const Number& step = call.value(2).numbers->at(0);
  if (start.kind != Kind::whole || step.kind != Kind::whole) return {};
  return
      [&](const Integers& at) { return Number::whole(start.numerator + step.numerator * at[0]); };
}

// Arithmetic.

/// A real number as a fraction, if sums and products of such are exact in floating point too.
Maybe as_binary_fraction(const Number& x) {
  if (x.kind == Kind::fraction)
    return std::has_single_bit(static_cast<std::uint64_t>(x.denominator)) && x.denominator <= 1024
               ? Maybe(x)
               : Maybe();
  for (std::int64_t denominator = 1; x.kind == Kind::real && denominator <= 1024;
       denominator *= 2) {
    const double numerator = x.real * static_cast<double>(denominator);
    if (numerator == std::floor(numerator) && std::abs(numerator) < 0x1p24)
      return Number{Kind::fraction, static_cast<std::int64_t>(numerator), denominator, x.real >= 0};
  }
  return {};
}

/// Applies `on_reals` to constant reals, and `on_fractions` to integers and exact fractions.
template <class OnReals, class OnFractions>
Maybe arithmetic(const Number& a, const Number& b, const OnReals& on_reals,
                 const OnFractions& on_fractions) {
  if (a.kind == Kind::real && b.kind == Kind::real)
    return Number::of_real(on_reals(a.real, b.real));
  if (a.kind == Kind::whole && b.kind == Kind::whole) return on_fractions(a, b);
  const Maybe x = as_binary_fraction(a);
  const Maybe y = as_binary_fraction(b);
  return x && y ? on_fractions(*x, *y) : Maybe();
}

Maybe negated(const Number& x) {
  if (x.kind == Kind::real) return Number::of_real(-x.real);
  return x.kind == Kind::data ? Maybe() : Number{x.kind, -x.numerator, x.denominator};
}

Maybe plus(const Number& a, const Number& b) {
  return arithmetic(a, b, std::plus(), [](const Number& x, const Number& y) {
    const std::int64_t common = std::max(x.denominator, y.denominator);
    return Maybe({x.kind,
                  x.numerator * (common / x.denominator) + y.numerator * (common / y.denominator),
                  common, x.is_size && y.is_size});
  });
}

Maybe minus(const Number& a, const Number& b) {
  const Maybe opposite = negated(b);
  return opposite ? plus(a, *opposite) : opposite;
}

Maybe times(const Number& a, const Number& b) {
  return arithmetic(a, b, std::multiplies(), [](const Number& x, const Number& y) {
    return Maybe(
        {x.kind, x.numerator * y.numerator, x.denominator * y.denominator, x.is_size && y.is_size});
  });
}

bool is_nonnegative(const Number& x) { return x.is_size || x.numerator.min() >= 0; }

/// Rounded towards 0. The divisor is positive.
Number truncated(const Number& x, const Dim& divisor) {
  if (is_nonnegative(x)) return Number::whole(x.numerator / divisor, /*is_size=*/true);
  return Number::whole(max(x.numerator, 0) / divisor - max(-x.numerator, 0) / divisor);
}

Maybe over(const Number& a, const Number& b) {
  return arithmetic(a, b, std::divides(), [](const Number& x, const Number& y) -> Maybe {
    if (!is_nonnegative(y) || y.numerator.max() <= 0) return {};
    if (x.kind == Kind::whole) return truncated(x, y.numerator);
    if (!y.numerator.is_constant()) return {};
    return Number{Kind::fraction, x.numerator * y.denominator, x.denominator * y.numerator.value(),
                  x.is_size};
  });
}

/// Of integers, as 0 or 1. Exporters compare sizes with -1, which no size is.
Maybe is_less(const Number& a, const Number& b) {
  if (a.kind == Kind::real && b.kind == Kind::real) return Number::whole(a.real < b.real ? 1 : 0);
  if (a.kind != Kind::whole || b.kind != Kind::whole) return {};
  if (a.is_size && b.numerator.max() <= 0) return Number::whole(0);
  if (b.is_size && a.numerator.max() < 0) return Number::whole(1);
  return Number::whole(min(max(b.numerator - a.numerator, 0), 1));
}

Maybe is_greater(const Number& a, const Number& b) { return is_less(b, a); }

Maybe is_not(const Number& x) {
  return x.kind == Kind::whole ? Maybe(Number::whole(1 - x.numerator)) : Maybe();
}

Maybe is_at_least(const Number& a, const Number& b) {
  if (a.kind == Kind::real && b.kind == Kind::real) return Number::whole(a.real >= b.real ? 1 : 0);
  const Maybe less = is_less(a, b);
  return less ? is_not(*less) : less;
}

Maybe is_at_most(const Number& a, const Number& b) { return is_at_least(b, a); }

Maybe is_equal(const Number& a, const Number& b) {
  const Maybe above = is_at_least(a, b);
  const Maybe below = is_at_least(b, a);
  Maybe flag = above && below ? times(*above, *below) : Maybe();
  if (flag && !a.is_constant() && b.is_constant())
    flag->is_usual = b.numerator == 1 && a.numerator.max() == 1;
  return flag;
}

Maybe larger(const Number& a, const Number& b) {
  if (a.kind != Kind::whole || b.kind != Kind::whole) return {};
  return Number::whole(max(a.numerator, b.numerator), a.is_size || b.is_size);
}

Maybe smaller(const Number& a, const Number& b) {
  if (a.kind != Kind::whole || b.kind != Kind::whole) return {};
  return Number::whole(min(a.numerator, b.numerator), a.is_size && b.is_size);
}

/// Both of ONNX's conventions agree on numbers that are not negative.
ElementRule modulo(const Call& call) {
  if (!call.value(1).numbers) return {};
  return [&, truncates = call.flag("fmod")](const Integers& at) -> Maybe {
    const Number& a = element_of(call.value(0), at);
    const Number& b = element_of(call.value(1), at);
    if (a.kind != Kind::whole || b.kind != Kind::whole || !is_nonnegative(b) ||
        (truncates && !is_nonnegative(a)))
      return {};
    return Number::whole(a.numerator % b.numerator, /*is_size=*/true);
  };
}

Maybe rounded_down(const Number& x) {
  if (x.kind == Kind::real) return Number::of_real(std::floor(x.real));
  return x.kind == Kind::fraction
             ? Maybe({Kind::fraction, x.numerator / x.denominator, 1, x.is_size})
             : Maybe();
}

Maybe rounded_up(const Number& x) {
  if (x.kind == Kind::real) return Number::of_real(std::ceil(x.real));
  return x.kind == Kind::fraction
             ? Maybe({Kind::fraction, (x.numerator + (x.denominator - 1)) / x.denominator, 1,
                      x.is_size})
             : Maybe();
}

Maybe root(const Number& x) {
  return x.kind == Kind::real ? Maybe(Number::of_real(std::sqrt(x.real))) : Maybe();
}

Maybe inverse(const Number& x) { return over(Number::of_real(1), x); }

Maybe magnitude(const Number& x) {
  if (x.kind == Kind::whole)
    return x.is_size ? x : Number::whole(max(x.numerator, -x.numerator), /*is_size=*/true);
  return x.kind == Kind::real ? Maybe(Number::of_real(std::abs(x.real))) : Maybe();
}

Maybe power(const Number& a, const Number& b) {
  return a.kind == Kind::real && b.is_constant()
             ? Maybe(Number::of_real(std::pow(a.real, b.value())))
             : Maybe();
}

Maybe converted(const Number& x, DType to) {
  if (x.kind == Kind::data) return Number::of_data(x.element.to(to));
  if (is_floating(to)) {
    if (x.is_constant()) return Number::of_real(x.value());
    return Number{Kind::fraction, x.numerator, x.denominator, x.is_size};
  }
  if (to == boolean) {
    if (x.kind == Kind::real) return Number::whole(x.real != 0 ? 1 : 0);
    return Number::whole(min(x.is_size ? x.numerator : max(x.numerator, -x.numerator), 1),
                         /*is_size=*/true);
  }
  if (x.kind == Kind::real)
    return std::abs(x.real) < 0x1p62 ? Maybe(Number::whole(to_size(x))) : Maybe();
  return x.kind == Kind::whole ? x : truncated(x, x.denominator);
}

ElementRule cast(const Call& call) {
  return [&, to = call.has(1) ? call[1].dtype() : call.dtype("to", f32)](const Integers& at) {
    return converted(element_of(call.value(0), at), to);
  };
}

ElementRule chosen(const Call& call) {
  if (!call.value(1).numbers || !call.value(2).numbers) return {};
  return [&](const Integers& at) -> Maybe {
    const Number& flag = element_of(call.value(0), at);
    const Number& a = element_of(call.value(1), at);
    const Number& b = element_of(call.value(2), at);
    if (flag.is_constant()) return flag.value() != 0 ? a : b;
    if (flag.kind != Kind::whole || a.kind != Kind::whole || b.kind != Kind::whole) return {};
    return Number::whole(b.numerator + flag.numerator * (a.numerator - b.numerator),
                         a.is_size && b.is_size);
  };
}

template <Maybe (*Formula)(const Number&)>
ElementRule each(const Call& call) {
  return [&](const Integers& at) { return Formula(element_of(call.value(0), at)); };
}

template <Maybe (*Formula)(const Number&, const Number&)>
ElementRule pairs(const Call& call) {
  // The attribute is that of the old broadcasting.
  if (call.inputs().size() != 2 || !call.value(1).numbers || call.attribute("axis") != nullptr)
    return {};
  return [&](const Integers& at) {
    return Formula(element_of(call.value(0), at), element_of(call.value(1), at));
  };
}

/// A reduction of a list to one number.
template <Maybe (*Formula)(const Number&, const Number&)>
ElementRule total(const Call& call) {
  const Numbers& list = *call.value(0).numbers;
  if (call[0].rank() != 1 || list.empty() || call.flag("noop_with_empty_axes")) return {};
  return [&](const Integers& /*at*/) {
    Maybe result = list[0];
    for (std::size_t i = 1; i < list.size() && result; ++i) result = Formula(*result, list[i]);
    return result;
  };
}

/// As the type holds it. That a size fits `i32`, as the model's author has assumed, each run
/// checks.
Maybe in_type(Number x, DType dtype, bool is_computed) {
  if (x.kind == Kind::data || !is_computed) return x;
  if (x.kind == Kind::fraction && x.numerator.is_constant())
    x = Number::of_real(static_cast<double>(x.numerator.value()) /
                        static_cast<double>(x.denominator));
  if (is_floating(dtype)) {
    if (dtype == f32) x.real = static_cast<float>(x.real);
    return dtype == f32 || dtype == f64 ? Maybe(x) : Maybe();
  }
  // Past this, the simplifier would take longer than the wait.
  constexpr std::size_t kLongestFormula = 400;
  if (!x.is_constant() && to_string(x.numerator).size() > kLongestFormula) return {};
  const auto& traits = detail::traits_of(dtype);
  const bool fits = static_cast<double>(x.numerator.min()) >= traits.lowest &&
                    static_cast<double>(x.numerator.max()) <= traits.highest;
  if (!fits && (x.is_constant() || (dtype != i32 && dtype != boolean) || !frontend::is_tracing()))
    return {};
  if (!fits && dtype == i32)
    frontend::require_equal(
        x.numerator, min(max(x.numerator, INT32_MIN), INT32_MAX),
        "unless the model is called lazily, arithmetic on sizes must not overflow i32");
  x.is_size = is_nonnegative(x);
  return x;
}

struct Rule {
  ElementRule (*prepare)(const Call&);
  bool computes = true;  ///< Otherwise it only moves elements, which therefore fit their type.
};

const std::unordered_map<std::string_view, Rule>& rules() {
  static const auto& table =
      *new std::unordered_map<std::string_view, Rule>{{"Reshape", {in_order, false}},
                                                      {"Flatten", {in_order, false}},
                                                      {"Squeeze", {in_order, false}},
                                                      {"Unsqueeze", {in_order, false}},
                                                      {"Split", {in_order, false}},
                                                      {"Expand", {repeated, false}},
                                                      {"Tile", {repeated, false}},
                                                      {"Transpose", {transposed, false}},
                                                      {"Slice", {sliced, false}},
                                                      {"Gather", {gathered, false}},
                                                      {"Concat", {concatenated, false}},
                                                      {"ConstantOfShape", {filled, false}},
                                                      {"Range", {counted}},
                                                      {"Cast", {cast}},
                                                      {"CastLike", {cast}},
                                                      {"Where", {chosen}},
                                                      {"Neg", {each<negated>}},
                                                      {"Abs", {each<magnitude>}},
                                                      {"Not", {each<is_not>}},
                                                      {"Floor", {each<rounded_down>}},
                                                      {"Ceil", {each<rounded_up>}},
                                                      {"Sqrt", {each<root>}},
                                                      {"Reciprocal", {each<inverse>}},
                                                      {"Add", {pairs<plus>}},
                                                      {"Sub", {pairs<minus>}},
                                                      {"Mul", {pairs<times>}},
                                                      {"Div", {pairs<over>}},
                                                      {"Mod", {modulo}},
                                                      {"Pow", {pairs<power>}},
                                                      {"Max", {pairs<larger>}},
                                                      {"Min", {pairs<smaller>}},
                                                      {"And", {pairs<smaller>}},
                                                      {"Or", {pairs<larger>}},
                                                      {"Equal", {pairs<is_equal>}},
                                                      {"Less", {pairs<is_less>}},
                                                      {"Greater", {pairs<is_greater>}},
                                                      {"LessOrEqual", {pairs<is_at_most>}},
                                                      {"GreaterOrEqual", {pairs<is_at_least>}},
                                                      {"ReduceSum", {total<plus>}},
                                                      {"ReduceProd", {total<times>}},
                                                      {"ReduceMax", {total<larger>}},
                                                      {"ReduceMin", {total<smaller>}}};
  return table;
}

void apply_rule(const Rule& rule, ElementRule& element, Value& result) {
  const Integers sizes = result.tensor.sizes();
  Numbers numbers;
  for (std::int64_t position = 0; position < result.tensor.numel(); ++position) {
    Integers at(sizes.size());
    for (std::int64_t i = std::ssize(sizes) - 1, rest = position; i >= 0; rest /= sizes[i--])
      at[i] = rest % sizes[i];
    Maybe number = element(std::move(at));
    if (number) number = in_type(*number, result.tensor.dtype(), rule.computes);
    if (!number) return;
    numbers.push_back(std::move(*number));
  }
  set_numbers(result, std::move(numbers));
}

}  // namespace

void follow_numbers(std::string_view op, const Call& call, Values& results) {
  const auto is_small = [](const Value& result) {
    return result.tensor.defined() && fixed_count(result.tensor.shape()) >= 0 &&
           fixed_count(result.tensor.shape()) <= kMostNumbers;
  };
  if (results[0].numbers || !call.has(0) || (!call.value(0).numbers && op != "Concat")) return;
  const auto rule = rules().find(op);
  if (rule == rules().end() || !std::ranges::all_of(results, is_small) ||
      (op == "Split" && call[0].rank() != 1))
    return;
  try {
    ElementRule element = rule->second.prepare(call);
    if (!element) return;
    for (Value& result : results) apply_rule(rule->second, element, result);
  } catch (const Error& error) {
    // Sizes refuse to overflow or to be divided by 0, where the tensors have a rule of their own.
    if (error.kind() == ErrorKind::memory) throw;
  }
}

void set_numbers(Value& value, Numbers numbers) {
  const DType dtype = value.tensor.dtype();
  const Shape shape = value.tensor.shape();
  if (std::ranges::all_of(numbers, &Number::is_constant)) {
    const frontend::OutsideTrace outside;
    std::vector<double> reals;
    Integers integers;
    for (const Number& number : numbers)
      is_floating(dtype) ? reals.push_back(number.value())
                         : integers.push_back(number.numerator.value());
    value.tensor = (is_floating(dtype) ? tensor(reals, shape) : tensor(integers, shape)).to(dtype);
    value.is_constant = true;
  } else if (numbers.size() == 1 && numbers[0].kind == Kind::whole) {
    value.tensor = full(shape, numbers[0].numerator).to(dtype);
  }
  value.numbers = std::make_shared<const Numbers>(std::move(numbers));
}

}  // namespace lt::onnx
