#pragma once

#include <optional>

namespace lt::ir {

/// Empty if the variable is unset or empty. Anything but a number in the range is an error.
std::optional<int> environment_number(const char* name, int least, int most);

}  // namespace lt::ir
