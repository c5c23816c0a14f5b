#pragma once

#include <optional>
#include <string>

namespace lt {

/// Empty if the variable is unset or empty. Anything but a number in the range is an error.
std::optional<int> environment_number(const char* name, int least, int most);

/// Empty if the variable is unset.
std::string environment_text(const char* name);

}  // namespace lt
