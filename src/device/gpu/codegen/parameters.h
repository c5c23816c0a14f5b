#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "device/gpu/runtime/backend.h"

namespace lt::gpu {

/// A kernel's parameters, each named once along with its value. The kernel is declared with
/// `i64 first_group, PARAMETERS`, and passes them all on to its functions as `ARGUMENTS`.
class Parameters {
 public:
  void number(std::string_view name, std::int64_t value) { add("i64", name, value); }
  /// A number for the prelude's DIVIDE. It is 0 only where nothing depends on the quotient.
  void divisor(std::string_view name, std::int64_t value);
  /// Elements of an `lt_type`, as bits. READ(name, index) gives one as a number.
  void input(std::string_view name, int type, const lt_buffer* buffer);
  /// A buffer with elements of a type of the kernel's language.
  void buffer(std::string_view name, std::string_view element, const lt_buffer* buffer);
  /// A macro, for what is part of the kernel's text.
  void define(std::string_view name, std::int64_t value);

  /// The source that goes before the kernel.
  std::string macros() const;
  const Arguments& arguments() const { return arguments_; }

 private:
  void add(std::string_view type, std::string_view name, Argument value);

  std::string definitions_;
  std::string declarations_;
  std::string names_;
  Arguments arguments_;
};

}  // namespace lt::gpu
