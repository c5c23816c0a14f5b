#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "common/number.h"

namespace common {

/// A program's options, which CLI11 parses and lists in the help text. CLI11 is slow to compile and
/// to lint, so only command_line.cpp includes it.
///
/// Options take effect from left to right, so the last one wins. A `syntax` is an option's name and
/// its value's placeholder, as in "--top N". Every `target` must outlive the call of `parse`.
class CommandLine {
 public:
  /// `synopsis` and `description` open the help text. `-h` and `--help` set `help`.
  CommandLine(const std::string& synopsis, const std::string& description, bool& help);
  CommandLine(CommandLine&& other) noexcept;
  ~CommandLine();

  void flag(const std::string& name, const std::string& help, const std::function<void()>& action);

  /// `store` returns false to reject a value. The error then says that the option needs `expected`.
  void option(const std::string& syntax, const std::string& expected, const std::string& help,
              const std::function<bool(const std::string&)>& store);

  /// An option that takes any text but the empty one. `T` is a string or a path.
  template <class T>
  void text(const std::string& syntax, T& target, const std::string& expected,
            const std::string& help) {
    option(syntax, expected, help, [&target](const std::string& value) {
      target = value;
      return !value.empty();
    });
  }

  /// An option that takes a decimal number. The help text gives `target`'s value as the default.
  template <class T>
  void number(const std::string& syntax, T& target, const std::string& help,
              std::type_identity_t<T> least,
              std::type_identity_t<T> most = std::numeric_limits<T>::max()) {
    const bool unbounded = std::is_signed_v<T> && most == std::numeric_limits<T>::max();
    const std::string expected = (std::is_integral_v<T> ? "a whole number" : "a number") +
                                 (" from " + print(least)) +
                                 (unbounded ? " up" : " to " + print(most));
    // CLI11's own conversion would read 010 as octal, and its range check lets NaN through.
    option(syntax, expected, help + "; the default is " + print(target),
           [&target, least, most](const std::string& value) {
             const auto parsed = parse_number(value, least, most);
             if (parsed) target = *parsed;
             return parsed.has_value();
           });
  }

  /// Accepts positional arguments, which `parse` appends to `target` unchanged. `noun` names one in
  /// the help text and in errors, as in "a sentence".
  void positionals(std::vector<std::string>& target, const std::string& noun);

  /// `arguments` excludes the program's name. Throws `std::invalid_argument` for a wrong option.
  void parse(std::span<const std::string> arguments);

  std::string usage() const;

 private:
  static std::string print(auto value) { return (std::ostringstream() << value).str(); }

  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace common
