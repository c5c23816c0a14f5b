#include "symbolic/case.h"

#include <cctype>
#include <ostream>

namespace lt::test::symbolic {
namespace {

std::string text_of(const Extent& extent) {
  if (extent.n == 0 && extent.m == 0) return std::to_string(extent.constant);
  const std::int64_t factor = extent.n + extent.m;
  return (factor == 1 ? "" : std::to_string(factor)) + (extent.n != 0 ? "n" : "m") +
         (extent.constant == 0 ? "" : "+" + std::to_string(extent.constant));
}

}  // namespace

std::string to_string(const Case& test) {
  std::string text = test.expression.text;
  for (const Source& input : test.inputs) {
    text += &input == test.inputs.data() ? " on " : ", ";
    text.append(to_string(input.dtype)).append("[");
    for (const Extent& extent : input.shape)
      text.append(&extent == input.shape.data() ? "" : ", ").append(text_of(extent));
    text += "]";
  }
  return text;
}

std::ostream& operator<<(std::ostream& out, const Case& test) { return out << to_string(test); }

void Table::on(const std::vector<Source>& inputs, std::initializer_list<Expression> expressions) {
  for (const Expression& expression : expressions) cases.push_back({inputs, expression});
}

void Table::on_each(std::initializer_list<std::vector<Source>> lists,
                    std::initializer_list<Expression> expressions) {
  for (const std::vector<Source>& inputs : lists) on(inputs, expressions);
}

bool mentions(std::string_view text, std::string_view word) {
  const auto in_name = [&](std::size_t i) {
    return i < text.size() && (std::isalnum(text[i]) != 0 || text[i] == '_');
  };
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !in_name(at - 1)) && !in_name(at + word.size())) return true;
  }
  return false;
}

}  // namespace lt::test::symbolic
