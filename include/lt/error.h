#pragma once

#include <lt/export.h>

#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lt {

/// A place in the caller's code. Parameters of this type fill themselves in: never pass one.
using Location = std::source_location;

namespace detail {
/// A `Location` that `{}`, meant for another overload's parameter, is not mistaken for.
struct Here {
  explicit Here(Location where) : where(where) {}
  Location where;
};
}  // namespace detail

/// What went wrong, for code that branches on it.
enum class ErrorKind : std::uint8_t {
  argument,     ///< An argument that no other kind describes, such as an undefined tensor.
  shape,        ///< Sizes, ranks or dimensions that do not fit together.
  type,         ///< An element type that the operator does not take.
  index,        ///< An index outside its dimension.
  value,        ///< Bad data, such as an integer division by zero.
  bound,        ///< A size outside the range declared for it, or past a limit of the library.
  trace,        ///< Something that cannot be done inside, or outside, `lt::compile`.
  file,         ///< A file that cannot be opened or read.
  format,       ///< A file whose contents are damaged or of another format.
  memory,       ///< A failed allocation.
  device,       ///< A device that is missing or has failed.
  cancelled,    ///< A call that was asked to stop.
  internal,     ///< A bug in the library.
  unsupported,  ///< A valid model that needs something which the library lacks.
};

/// The only exception that the library throws on purpose. It stays usable afterwards.
class LT_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message);
  /// Reads "operation: problem (file.cpp:41)".
  Error(ErrorKind kind, std::string_view operation, std::string_view problem, Location where);

  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace lt
