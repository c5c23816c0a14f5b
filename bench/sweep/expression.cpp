#include "expression.h"

#include <cctype>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "operators.h"

namespace bench {
namespace {

class Parser {
 public:
  Parser(std::string_view text, const lt::NamedTensors& tensors) : rest_(text), tensors_(tensors) {}

  Value whole() {
    Value result = value();
    if (!rest_.empty()) fail("the end");
    return result;
  }

 private:
  Value value() {
    if (accept('\'')) {
      std::string word = take_until("'");
      if (!accept('\'')) fail("a closing quote");
      return word;
    }
    if (accept('[')) {
      std::vector<std::int64_t> list;
      for (const Value& item : values_until(']')) list.push_back(std::get<std::int64_t>(item));
      return list;
    }
    const std::string token = take_until("(),] ");
    if (token.empty()) fail("a value");
    if (accept('(')) return call_operator(token, Arguments(values_until(')')));
    if (std::isalpha(static_cast<unsigned char>(token[0])) != 0) return tensors_.at(token);
    if (token.find('.') != std::string::npos) return std::stod(token);
    return std::int64_t{std::stoll(token)};
  }

  std::vector<Value> values_until(char closing) {
    std::vector<Value> values{value()};
    while (accept(',')) values.push_back(value());
    if (!accept(closing)) fail(std::string(1, closing));
    return values;
  }

  bool accept(char expected) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string take_until(std::string_view stops) {
    std::string token(rest_.substr(0, rest_.find_first_of(stops)));
    rest_.remove_prefix(token.size());
    return token;
  }

  [[noreturn]] void fail(const std::string& expected) const {
    throw std::runtime_error("expected " + expected + " at \"" + std::string(rest_) + '"');
  }

  std::string_view rest_;
  const lt::NamedTensors& tensors_;
};

}  // namespace

lt::Tensor record(const std::string& expression, const lt::NamedTensors& tensors) {
  return std::get<lt::Tensor>(Parser(expression, tensors).whole());
}

}  // namespace bench
