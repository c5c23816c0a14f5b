#pragma once

#include <lt/dtype.h>
#include <lt/scalar.h>

#include <optional>
#include <string>

#include "ir/size/size.h"

namespace lt::ir {

/// The bits of `value` converted to `type`, as LT_OP_CONSTANT takes them.
std::int64_t bits_of(double value, DType type);
std::int64_t bits_of(std::int64_t value, DType type);
/// The other way round.
double real_of(std::int64_t bits, DType type);

/// One number of any element type, which may be known only at run time.
struct Constant {
  /// A number that is part of an operator's definition. A symbolic size stays an `i64`.
  static Constant literal(const Scalar& value, DType dtype);
  /// A number of the caller's. Lazy code passes it at run time, so that another value within
  /// `range` needs no other plan.
  static Constant argument(const Scalar& value, DType dtype, Range range = {});

  /// Whether lazy code has yet to replace the number by a slot.
  bool is_argument() const { return argument_range && bits.is_constant(); }

  DType dtype = i64;
  Dim bits = 0;
  std::optional<Range> argument_range{};
};

/// "0.125", or the formula of its bits.
std::string to_string(const Constant& constant);

}  // namespace lt::ir
