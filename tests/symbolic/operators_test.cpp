// Every operator gives with symbolic sizes what it gives with fixed ones.

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <string>

#include "kernels/system/memory.h"
#include "support/tensors.h"
#include "symbolic/harness.h"
#include "symbolic/poison.h"

namespace lt::test::symbolic {
namespace {

std::vector<Case> operator_cases() {
  Table table;
  for (const auto add_cases :
       {create_cases, dynamic_cases, elementwise_cases, index_cases, linalg_cases, loss_cases,
        move_cases, nn_cases, random_cases, recurrent_cases, reduce_cases, signal_cases, sort_cases,
        spatial_cases, view_cases, write_cases})
    add_cases(table);
  return table.cases;
}

/// The start of the expression, so that a filter can pick an operator, and a number.
std::string name_of(const testing::TestParamInfo<Case>& info) {
  std::string name;
  for (const char letter : std::string_view(info.param.expression.text).substr(0, 40)) {
    if (std::isalnum(letter) != 0) {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  return name + (name.ends_with('_') ? "" : "_") + std::to_string(info.index);
}

class Operator : public testing::TestWithParam<Case> {};

TEST_P(Operator, MatchesFixedSizes) {
  std::vector<Mode> modes(kCompiledModes.begin(), kCompiledModes.end());
  modes.insert(modes.end(), kLazyModes.begin(), kLazyModes.end());
  expect_like_fixed_sizes(GetParam(), modes);
}

INSTANTIATE_TEST_SUITE_P(Symbolic, Operator, testing::ValuesIn(operator_cases()), name_of);

std::vector<std::string> declared_functions() {
  std::vector<std::string> names;
  for (const auto& header : std::filesystem::directory_iterator(LT_SOURCE_DIR "/include/lt/ops")) {
    std::ifstream file(header.path());
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with("LT_API ")) continue;
      for (std::string more; line.find('(') == std::string::npos && std::getline(file, more);)
        line.append(" ").append(more);
      line.resize(line.find('('));
      names.push_back(line.substr(line.rfind(' ') + 1));
    }
  }
  return names;
}

TEST(SymbolicSuite, HasACaseForEveryOperator) {
  std::string text;
  for (const std::vector<Case>& cases : {operator_cases(), refused_cases()}) {
    for (const Case& test : cases) text.append(" ").append(test.expression.text);
  }
  const std::vector<std::string> names = declared_functions();
  ASSERT_THAT(names, testing::IsSupersetOf({"abs", "add_", "split", "manual_seed"}));
  for (const std::string& name : names) {
    // One takes no size, and the other hands out memory, which has no symbolic one.
    if (name == "manual_seed" || name == "filled_by") continue;
    EXPECT_TRUE(testing::Value(text, testing::ContainsRegex("[^a-z0-9_]" + name + "[(]")))
        << "lt::" << name << " needs a case in tests/symbolic";
  }
}

TEST(SymbolicSuite, PoisonsBuffersAndThePool) {
  const device::Driver& driver = *poisoned_target().driver;
  std::array<float, 32> fresh{};
  driver.upload(std::as_bytes(std::span(fresh)), *driver.allocate(sizeof fresh));
  driver.download(*driver.allocate(sizeof fresh), device::Region::of_bytes(0, sizeof fresh),
                  std::as_writable_bytes(std::span(fresh)));
  EXPECT_THAT(fresh, testing::Each(testing::IsNan()));

  std::ranges::fill_n(kernels::Block(4000).data<double>(), 500, 0);
  poison_pool();
  const kernels::Block recycled(4000);
  // The pool links free blocks through their first bytes.
  EXPECT_THAT(std::vector(recycled.data<double>() + 2, recycled.data<double>() + 500),
              testing::Each(testing::IsNan()));
}

}  // namespace
}  // namespace lt::test::symbolic
