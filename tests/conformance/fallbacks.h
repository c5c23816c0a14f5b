#pragma once

// What a device may leave to the CPU without failing a case.

#include <optional>
#include <set>
#include <string>

#include "conformance/case.h"

namespace lt::conformance {

class Allowance {
 public:
  /// From the value of `--may-fall-back`. Throws `std::invalid_argument` for an unknown name.
  explicit Allowance(const std::string& list);

  /// Nothing for a device that makes no promise.
  static std::optional<Allowance> default_for(const Device& device);

  bool covers(const Fallback& fallback) const;
  /// Whether the case has a listed operator, or an input that is excused by its type. Lazy code
  /// cannot be examined, so this is all that can be said of it.
  bool covers_some_of(const Argument& test, const Device& device) const;

 private:
  std::set<std::string> operators_;
  bool types_ = false;
};

}  // namespace lt::conformance
