#include "elements.h"

#include <lt/exchange.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>
#include <stdexcept>

namespace cli {
namespace {

/// Up to this, a double holds every integer.
constexpr std::int64_t kExactInDouble = std::int64_t{1} << 53;

/// The least magnitude that a real type rounds to infinity.
double overflow_of(lt::DType type) {
  switch (type) {
    case lt::f16: return 0x1.ffep15;
    case lt::bf16: return 0x1.ffp127;
    case lt::f32: return 0x1.ffffffp127;
    default: return std::numeric_limits<double>::infinity();
  }
}

template <class T>
std::vector<std::byte> bytes_of(const std::vector<T>& values) {
  const std::span bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

template <class T>
std::string text_of(T number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

template <class T>
std::string json_of(T number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  // Without its point, most parsers would read it as the integer 0.
  return number == 0 && std::signbit(number) ? "-0.0" : text_of(number);
}

}  // namespace

void JsonElements::open_list() {
  if (!open_.empty()) ++open_.back();
  open_.push_back(0);
  sizes_.resize(std::max(sizes_.size(), open_.size()), -1);
}

void JsonElements::close_list() {
  std::int64_t& size = sizes_[open_.size() - 1];
  is_ragged_ = is_ragged_ || (size >= 0 && size != open_.back());
  size = open_.back();
  open_.pop_back();
}

void JsonElements::add(double number) {
  is_ragged_ = is_ragged_ || (!numbers_.empty() && depth_of_numbers_ != open_.size());
  depth_of_numbers_ = open_.size();
  ++open_.back();
  numbers_.push_back(number);
}

void JsonElements::add(std::int64_t number) {
  if (number < -kExactInDouble || number > kExactInDouble)
    large_.emplace_back(numbers_.size(), number);
  add(static_cast<double>(number));
}

void JsonElements::add(bool flag) {
  has_flags_ = true;
  add(flag ? 1.0 : 0.0);
}

template <class T>
std::vector<std::byte> JsonElements::as_integers(std::int64_t least, std::int64_t most) const {
  std::vector<T> values(numbers_.size());
  auto large = large_.begin();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double number = numbers_[i];
    const bool is_large = large != large_.end() && large->first == i;
    const bool is_whole = std::abs(number) <= kExactInDouble && number == std::trunc(number);
    auto value = static_cast<std::int64_t>(is_whole ? number : 0);
    if (is_large) value = large++->second;
    if (!(is_large || is_whole) || value < least || value > most) {
      throw std::invalid_argument("must have integers from " + text_of(least) + " to " +
                                  text_of(most) + ", in digits alone past 2^53, but element " +
                                  text_of(i) + " is " + text_of(number));
    }
    values[i] = static_cast<T>(value);
  }
  return bytes_of(values);
}

std::vector<std::byte> JsonElements::bytes_for(const Array& array) const {
  double count = 1;
  for (const std::int64_t size : array.sizes) count *= static_cast<double>(size);
  if (count != static_cast<double>(numbers_.size())) {
    throw std::invalid_argument("has " + text_of(numbers_.size()) +
                                " elements, but its shape has " +
                                text_of(static_cast<std::int64_t>(std::min(count, 1e18))));
  }
  if (!numbers_.empty() && (is_ragged_ || (sizes_.size() > 1 && sizes_ != array.sizes)))
    throw std::invalid_argument(
        "must have its data in one list, or in lists nested as its shape is");
  if (has_flags_ && array.dtype != lt::boolean)
    throw std::invalid_argument("must have numbers, but has true or false");
  const double limit = overflow_of(array.dtype);
  const auto huge = std::ranges::find_if(numbers_, [&](double x) { return std::abs(x) >= limit; });
  if (huge != numbers_.end())
    throw std::invalid_argument("has " + text_of(*huge) + " as element " +
                                text_of(huge - numbers_.begin()) + ", which its type cannot hold");
  const auto integers = [&]<class T>(T /*type*/) {
    return as_integers<T>(std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  };
  switch (array.dtype) {
    case lt::boolean: return as_integers<std::uint8_t>(0, 1);
    case lt::u8: return integers(std::uint8_t{});
    case lt::i8: return integers(std::int8_t{});
    case lt::i16: return integers(std::int16_t{});
    case lt::i32: return integers(std::int32_t{});
    case lt::i64: return integers(std::int64_t{});
    case lt::f32: return bytes_of(std::vector<float>(numbers_.begin(), numbers_.end()));
    default:
      return array_of(
                 tensor_over({lt::f64, {std::ssize(numbers_)}, bytes_of(numbers_)}).to(array.dtype))
          .bytes;
  }
}

void append_json(std::string& text, const Array& array) {
  const auto append = [&](const auto& values, const auto& spell) {
    const char* separator = "";
    for (const auto value : values) text.append(std::exchange(separator, ",")).append(spell(value));
  };
  const lt::Tensor tensor = tensor_over(array);
  text += '[';
  if (array.dtype == lt::boolean) {
    append(array.bytes, [](std::byte flag) { return flag != std::byte{0} ? "true" : "false"; });
  } else if (array.dtype == lt::f64) {
    append(tensor.to_vector<double>(), json_of<double>);
  } else if (lt::is_floating(array.dtype)) {
    append(tensor.to_vector<float>(), json_of<float>);
  } else {
    append(tensor.to_vector<std::int64_t>(), text_of<std::int64_t>);
  }
  text += ']';
}

lt::Tensor tensor_over(const Array& array) {
  return lt::from_blob(static_cast<const void*>(array.bytes.data()), lt::Shape(array.sizes),
                       array.dtype);
}

Array array_of(const lt::Tensor& tensor) {
  const lt::Span<std::byte> bytes = tensor.to(lt::Device()).contiguous().bytes();
  return {tensor.dtype(), tensor.sizes(), {bytes.begin(), bytes.end()}};
}

}  // namespace cli
