#pragma once

#include <lt/error.h>

#include <string_view>

namespace lt {

/// For what must hold whatever the user does. A failure is a bug in the library.
inline void ensure(bool holds, std::string_view what, Location where = Location::current()) {
  if (!holds) throw Error(ErrorKind::internal, "internal error", what, where);
}

}  // namespace lt
