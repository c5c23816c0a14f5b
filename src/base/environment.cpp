#include "base/environment.h"

#include <lt/error.h>

#include <charconv>
#include <cstdlib>
#include <string>

namespace lt {

std::string environment_text(const char* name) {
  const char* found = std::getenv(name);
  return found != nullptr ? found : "";
}

std::optional<int> environment_number(const char* name, int least, int most) {
  const std::string text = environment_text(name);
  if (text.empty()) return std::nullopt;
  int number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end || number < least || number > most) {
    throw Error(ErrorKind::argument, std::string(name) + " must be a whole number from " +
                                         std::to_string(least) + " to " + std::to_string(most) +
                                         ", but is \"" + text + "\"");
  }
  return number;
}

}  // namespace lt
