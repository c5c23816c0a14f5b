#pragma once

#include <lt/dim.h>
#include <lt/dtype.h>
#include <type_traits>

#include <concepts>
#include <utility>

namespace lt {

/// A number beside a tensor. As in PyTorch, only its kind (flag, integer or real) takes part in
/// type promotion.
class Scalar {
 public:
  template <std::same_as<bool> T>
  Scalar(T flag) : dtype_(boolean), integer_(flag ? 1 : 0) {}
  template <Integer T>
  Scalar(T value) : dtype_(i64), integer_(value) {}
  template <std::floating_point T>
  Scalar(T value) : dtype_(f64), real_(static_cast<double>(value)) {}
  Scalar(Dim size) : dtype_(i64), integer_(std::move(size)) {}

  /// `boolean`, `i64` or `f64`.
  DType dtype() const { return dtype_; }
  /// The value of a flag or an integer.
  const Dim& integer() const { return integer_; }
  /// The value of any kind. A size is evaluated, or throws, as in `Dim::value`.
  double real() const { return dtype_ == f64 ? real_ : static_cast<double>(integer_.value()); }

 private:
  DType dtype_;
  Dim integer_;
  double real_ = 0;
};

/// A real-valued option such as `eps`: a `double` that refuses `bool`.
class Real {
 public:
  template <class T>
    requires Integer<T> || std::floating_point<T>
  Real(T value) : value_(static_cast<double>(value)) {}

  double value() const { return value_; }

 private:
  double value_;
};

/// An option that is on or off: a `bool` that refuses numbers and strings. So `x.sum(0, 2)` is no
/// slip for `x.sum({0, 2})`, nor does "L" pass for `upper`.
class Flag {
 public:
  template <std::convertible_to<bool> T>
    requires std::same_as<T, bool> || std::is_class_v<T>
  Flag(const T& on) : on_(on) {}

  operator bool() const { return on_; }

 private:
  bool on_;
};

}  // namespace lt
