#pragma once

// Calls a public function with a step's arguments, converted after the function's own parameters.

#include <algorithm>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "conformance/case.h"

namespace lt::conformance {

using Names = std::map<std::string, Tensor>;
using Operator =
    std::function<std::vector<Tensor>(const Argument& arguments, const Names& tensors)>;
using Operators = std::map<std::string, Operator>;

const Operators& operators();

template <class T>
using As = std::type_identity<T>;

inline Tensor convert(As<Tensor> /*type*/, const Argument& a, const Names& names) {
  return names.at(a.text.substr(1));
}
inline Input convert(As<Input> /*type*/, const Argument& a, const Names& names) {
  return convert(As<Tensor>(), a, names);
}
inline Operand convert(As<Operand> /*type*/, const Argument& a, const Names& names) {
  return a.is_tensor() ? Operand(convert(As<Tensor>(), a, names)) : Operand(a.number);
}
inline Scalar convert(As<Scalar> /*type*/, const Argument& a, const Names& /*names*/) {
  return a.number;
}
inline Real convert(As<Real> /*type*/, const Argument& a, const Names& /*names*/) {
  return a.number.real();
}
inline Flag convert(As<Flag> /*type*/, const Argument& a, const Names& /*names*/) {
  return !a.absent() && a.number.real() != 0;
}
inline Dim convert(As<Dim> /*type*/, const Argument& a, const Names& /*names*/) {
  return a.number.integer();
}
inline Axis convert(As<Axis> /*type*/, const Argument& a, const Names& /*names*/) {
  return a.number.integer().value();
}
inline Shape convert(As<Shape> /*type*/, const Argument& a, const Names& /*names*/) {
  return shape_of(a);
}
inline DType convert(As<DType> /*type*/, const Argument& a, const Names& /*names*/) {
  return dtype_named(a.text);
}
inline Location convert(As<Location> /*type*/, const Argument& /*a*/, const Names& /*names*/) {
  return Location::current();
}
inline Dims convert(As<Dims> /*type*/, const Argument& a, const Names& /*names*/) {
  Dims dims;
  for (const Dim& dim : shape_of(a)) dims.push_back(dim.value());
  return dims;
}

inline std::string_view convert(As<std::string_view> /*type*/, const Argument& a,
                                const Names& /*names*/) {
  return a.text;
}
inline Ints convert(As<Ints> /*type*/, const Argument& a, const Names& /*names*/) {
  std::vector<std::int64_t> numbers;
  for (const Dim& number : shape_of(a)) numbers.push_back(number.value());
  return numbers;
}
inline std::vector<Tensor> convert(As<std::vector<Tensor>> /*type*/, const Argument& a,
                                   const Names& names) {
  std::vector<Tensor> tensors;
  tensors.reserve(a.items.size());
  for (const Argument& item : a.items) tensors.push_back(convert(As<Tensor>(), item, names));
  return tensors;
}

/// The enumerator whose spelling in Python is the argument.
template <class Enum>
Enum spelt(const Argument& a, std::initializer_list<const char*> spellings) {
  const auto* const found = std::ranges::find(spellings, a.text);
  if (found == spellings.end())
    throw Error(ErrorKind::argument, "no enumerator is called " + a.text);
  return static_cast<Enum>(found - spellings.begin());
}
inline Approximate convert(As<Approximate> /*type*/, const Argument& a, const Names& /*names*/) {
  return spelt<Approximate>(a, {"none", "tanh"});
}
inline Rounding convert(As<Rounding> /*type*/, const Argument& a, const Names& /*names*/) {
  return spelt<Rounding>(a, {"trunc", "floor"});
}

inline Padding convert(As<Padding> /*type*/, const Argument& a, const Names& /*names*/) {
  return spelt<Padding>(a, {"constant", "reflect", "replicate", "circular"});
}
inline Reduce convert(As<Reduce> /*type*/, const Argument& a, const Names& /*names*/) {
  return a.text == "max" ? Reduce::amax : spelt<Reduce>(a, {"sum", "prod", "mean", "amax", "amin"});
}
inline Interpolation convert(As<Interpolation> /*type*/, const Argument& a,
                             const Names& /*names*/) {
  return spelt<Interpolation>(
      a, {"nearest", "bilinear", "linear", "trilinear", "bicubic", "nearest-exact", "area"});
}
inline GridPadding convert(As<GridPadding> /*type*/, const Argument& a, const Names& /*names*/) {
  return spelt<GridPadding>(a, {"zeros", "border", "reflection"});
}
inline Reduction convert(As<Reduction> /*type*/, const Argument& a, const Names& /*names*/) {
  return spelt<Reduction>(a, {"none", "mean", "sum"});
}
inline Reals convert(As<Reals> /*type*/, const Argument& a, const Names& /*names*/) {
  if (a.kind == Argument::Kind::number) return a.number.real();
  Reals numbers;
  for (const Argument& item : a.items) numbers.push_back(item.number.real());
  return numbers;
}

inline linalg::Triangle convert(As<linalg::Triangle> /*type*/, const Argument& a,
                                const Names& /*names*/) {
  return spelt<linalg::Triangle>(a, {"L", "U"});
}
inline linalg::QrMode convert(As<linalg::QrMode> /*type*/, const Argument& a,
                              const Names& /*names*/) {
  return spelt<linalg::QrMode>(a, {"reduced", "complete", "r"});
}

template <class T>
std::optional<T> convert(As<std::optional<T>> /*type*/, const Argument& a, const Names& names) {
  return a.absent() ? std::nullopt : std::optional<T>(convert(As<T>(), a, names));
}

inline IndexItems convert(As<IndexItems> /*type*/, const Argument& a, const Names& names) {
  std::vector<IndexItem> items;
  for (const Argument& item : a.items) {
    const auto part = [&](const char* name) {
      return convert(As<std::optional<Dim>>(), item[name], names);
    };
    switch (item.kind) {
      case Argument::Kind::absent: items.emplace_back(newaxis); break;
      case Argument::Kind::number: items.emplace_back(item.number.integer()); break;
      case Argument::Kind::object:
        items.emplace_back(Slice{part("start"), part("end"), part("step").value_or(1)});
        break;
      default:
        items.push_back(item.is_tensor() ? IndexItem(convert(As<Tensor>(), item, names))
                                         : ellipsis);
    }
  }
  return items;
}

/// A struct of two or three tensors.
template <class Results>
std::vector<Tensor> as_list(const Results& results) {
  if constexpr (sizeof(Results) == 2 * sizeof(Tensor)) {
    const auto& [first, second] = results;
    return {first, second};
  } else {
    const auto& [first, second, third] = results;
    return {first, second, third};
  }
}
inline std::vector<Tensor> as_list(const Tensor& result) { return {result}; }
inline std::vector<Tensor> as_list(std::vector<Tensor> results) { return results; }

/// `parameters` are the function's, by their names in the cases.
template <class Result, class... Parameters>
Operator wrap(Result (*function)(Parameters...), std::vector<std::string> parameters) {
  parameters.resize(sizeof...(Parameters));
  return [=](const Argument& arguments, const Names& names) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return as_list(function(
          convert(As<std::remove_cvref_t<Parameters>>(), arguments[parameters[I]], names)...));
    }(std::index_sequence_for<Parameters...>());
  };
}

}  // namespace lt::conformance
