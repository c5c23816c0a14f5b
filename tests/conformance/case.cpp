#include "conformance/case.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

namespace lt::conformance {
namespace {

using Kind = Argument::Kind;

// NOLINTNEXTLINE(misc-no-recursion): as deep as the format nests.
Argument converted(const nlohmann::json& json) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return {Kind::number, json.get<bool>()};
  if (json.is_number_integer()) return {Kind::number, json.get<std::int64_t>()};
  if (json.is_number()) return {Kind::number, json.get<double>()};
  if (json.is_string()) {
    const auto text = json.get<std::string>();
    if (text == "nan" || text == "inf" || text == "-inf") return {Kind::number, std::stod(text)};
    return {Kind::text, 0, text};
  }
  Argument result{json.is_array() ? Kind::list : Kind::object};
  for (auto item = json.begin(); item != json.end(); ++item) {
    result.items.push_back(converted(*item));
    if (json.is_object()) result.names.push_back(item.key());
  }
  return result;
}

bool close(double got, double want, const Argument& expected) {
  if (std::isnan(want) || std::isnan(got)) return std::isnan(want) && std::isnan(got);
  if (got == want)
    return expected["signed_zero"].number.real() == 0 || std::signbit(got) == std::signbit(want);
  const double allowed =
      expected["atol"].number.real() + (expected["rtol"].number.real() * std::abs(want));
  return std::isfinite(want) && std::abs(got - want) <= allowed;
}

template <class T, class Matches>
std::string first_mismatch(const Tensor& got, const Tensor& want, const Matches& matches) {
  const std::vector<T> all_got = got.to_vector<T>();
  const std::vector<T> all_wanted = want.to_vector<T>();
  const auto [a, b] = std::ranges::mismatch(all_got, all_wanted, matches);
  if (a == all_got.end()) return {};
  std::ostringstream text;
  text.precision(17);
  text << "element " << a - all_got.begin() << " is " << *a << ", not " << *b;
  return text.str();
}

}  // namespace

const Argument& Argument::operator[](const std::string& name) const {
  static const Argument none;
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? none : items[found - names.begin()];
}

Argument parse_line(const std::string& line) { return converted(nlohmann::json::parse(line)); }

DType dtype_named(const std::string& name) {
  for (const DType type : all_dtypes) {
    if (to_string(type) == name) return type;
  }
  throw std::runtime_error("unknown type " + name);
}

Shape shape_of(const Argument& sizes) {
  if (sizes.kind == Kind::number) return {sizes.number.integer()};
  Shape shape;
  for (const Argument& size : sizes.items) shape.push_back(size.number.integer());
  return shape;
}

Tensor tensor_of(const Argument& description) {
  const DType dtype = dtype_named(description["dtype"].text);
  const Shape shape = shape_of(description["shape"]);
  std::vector<double> reals;
  std::vector<std::int64_t> integers;
  for (const Argument& item : description["data"].items) {
    is_floating(dtype) ? reals.push_back(item.number.real())
                       : integers.push_back(item.number.integer().value());
  }
  const Tensor result =
      (is_floating(dtype) ? tensor(reals, shape) : tensor(integers, shape)).to(dtype);
  eval(result);
  return result;
}

std::string difference(const Tensor& got, const Argument& expected) {
  const std::string type = std::string(to_string(got.dtype())) + to_string(got.shape());
  const std::string wanted_type = expected["dtype"].text + to_string(shape_of(expected["shape"]));
  if (type != wanted_type) return "the type is " + type + ", not " + wanted_type;
  if (expected["data"].absent()) return {};
  // Moved as it is, so that the conversions below cost a device no kernel.
  const Tensor here = got.to(Device());
  eval(here);
  if (!is_floating(got.dtype()))
    return first_mismatch<std::int64_t>(here, tensor_of(expected), std::equal_to());
  return first_mismatch<double>(here, tensor_of(expected),
                                [&](double a, double b) { return close(a, b, expected); });
}

}  // namespace lt::conformance
