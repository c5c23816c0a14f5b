#include "onnx/reading/unsupported.h"

#include <algorithm>
#include <array>

#include "io/common/quote.h"
#include "onnx/operators/operators.h"
#include "onnx/reading/onnx_file.h"

namespace lt::onnx {
namespace {

constexpr std::size_t kMostNamed = 5;

/// The first of the parts between separators that is `word`, or starts with `word=`.
std::optional<std::string_view> find_part(std::string_view list, char separator,
                                          std::string_view word) {
  while (!list.empty()) {
    const std::string_view part = list.substr(0, list.find(separator));
    if (part.substr(0, part.find('=')) == word) return part;
    list.remove_prefix(std::min(part.size() + 1, list.size()));
  }
  return {};
}

}  // namespace

void Unsupported::add(const std::string& what, const std::string& user) {
  Users& users = users_[what];
  if (user.empty()) return;
  if (users.first.size() < kMostNamed) {
    users.first.push_back(user);
  } else {
    ++users.more;
  }
}

void Unsupported::check_type(std::int64_t type, const std::string& user) {
  if (!dtype_for(type)) add("the type " + type_name(type), user);
}

void Unsupported::check_attributes(const Node& node) {
  constexpr std::array kTypeAttributes = {"to", "dtype", "output_dtype", "output_datatype"};
  for (const Attribute& attribute : node.attributes) {
    // The first is a hint about memory in the oldest operator sets, and the others are tools' own.
    if (attribute.name == "consumed_inputs" || attribute.name.starts_with('_')) continue;
    const auto subject = [&] {
      return std::string(node.op->name) + "'s attribute " + io::quote(attribute.name);
    };
    const std::optional<std::string_view> known =
        find_part(node.op->attributes, ' ', attribute.name);
    if (!known) add(subject(), *node.name);
    if (std::ranges::count(kTypeAttributes, attribute.name) != 0 && !attribute.integers.empty() &&
        attribute.integers[0] != 0) {
      const std::int64_t type = attribute.integers[0];
      check_type(type, *node.name);
      if (narrow_bits_of(type) != 0 && node.op->name != "Cast" && node.op->name != "QuantizeLinear")
        add(subject() + " with the type " + type_name(type), *node.name);
    }
    if (!known || known->size() == attribute.name.size()) continue;
    std::vector<std::string> values = attribute.texts;
    for (const std::int64_t number : attribute.integers) values.push_back(std::to_string(number));
    for (const std::string& value : values) {
      if (!find_part(known->substr(attribute.name.size() + 1), '|', value))
        add(subject() + " with the value " + io::quote(value), *node.name);
    }
  }
}

std::vector<std::string> Unsupported::lines() const {
  std::vector<std::string> lines;
  for (const auto& [what, users] : users_) {
    std::string& line = lines.emplace_back(what);
    for (const std::string& user : users.first)
      line += (&user == users.first.data() ? ", in " : ", ") + io::quote(user);
    if (users.more > 0) line += " and " + std::to_string(users.more) + " more";
  }
  return lines;
}

}  // namespace lt::onnx
