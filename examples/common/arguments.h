#pragma once

#include <charconv>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

namespace common {

/// Walks a command line, whose options have the forms `--flag`, `--name value` and `--name=value`.
class Arguments {
 public:
  explicit Arguments(std::span<const std::string> all) : rest_(all) {}

  /// Moves to the next argument. False at the end.
  bool next() {
    if (rest_.empty()) return false;
    text_ = rest_.front();
    rest_ = rest_.subspan(1);
    return true;
  }

  /// Moves to the next option. Adds to `operands` what has no dash, and all that follows `--`.
  bool next_option(std::vector<std::string>& operands) {
    while (next() && text_ != "--") {
      if (text_.starts_with('-')) return true;
      operands.push_back(text_);
    }
    while (next()) operands.push_back(text_);
    return false;
  }

  const std::string& text() const { return text_; }
  /// The text before any `=`.
  std::string name() const { return text_.substr(0, text_.find('=')); }
  bool asks_for_help() const { return text_ == "--help" || text_ == "-h"; }

  /// The text after `=`, or else the next argument, which this uses up. Empty if there is neither.
  std::string take_value() {
    if (name() != text_) return text_.substr(name().size() + 1);
    return next() ? text_ : "";
  }

 private:
  std::span<const std::string> rest_;
  std::string text_;
};

/// Nothing, unless all of `text` is a number within the bounds.
template <class T>
std::optional<T> parse_number(const std::string& text, T least,
                              T most = std::numeric_limits<T>::max()) {
  T number{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error == std::errc() && end == last && number >= least && number <= most) return number;
  return std::nullopt;
}

}  // namespace common
