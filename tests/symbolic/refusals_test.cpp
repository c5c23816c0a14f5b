// Where rank, aliasing or the number of results depends on a symbol, lazy code evaluates it and a
// trace does not guess.

#include <string>

#include "support/tensors.h"
#include "symbolic/harness.h"

namespace lt::test::symbolic {
namespace {

using testing::AllOf;
using testing::HasSubstr;

void rank_cases(Table& table) {
  table.on({reals(N, 1, 3)}, {SAME(squeeze(x)), SAME(squeeze(x, 0)), SAME(squeeze(x).add_(1))});
  table.on({reals(N, M)}, {SAME(squeeze(x, {0, 1}))});
  // `y` is a vector for each matrix if the batch is as long as it, and else one matrix for all.
  table.on_each({{reals(N, 3, 3), reals(3, 3)}, {reals(N, kBound, kBound), reals(kBound, kBound)}},
                {SAME(linalg::solve(x, y)), SAME(linalg::lstsq(x, y))});
}

void count_cases(Table& table) {
  table.on({reals(N, 3)}, {SAME(unbind(x)), SAME(split(x, 4)), SAME(chunk(x, 3)),
                           SAME(split(x, 4).back().mul_(2))});
  table.on({reals(20, 3)}, {SAME(split(x, n)), SAME(chunk(x, n)), SAME(tensor_split(x, n))});
  table.on({reals(N)}, {SAME(tensor_split(x, m))});
}

void stride_cases(Table& table) {
  table.on({reals(N, 3)}, {SAME(view(transpose(x, 0, 1), {3 * n})),
                           SAME(view(slice(x, 1, 0, 2), {2 * n}).add_(1))});
  table.on({reals(3, kBound)}, {SAME(view(narrow(x, 1, 0, n), {3 * n}))});
}

void value_cases(Table& table) {
  table.on({reals(N, 3), reals(N, 3)},
           {SAME(full({}, allclose(x, y))), SAME(full({}, allclose(x, x + 1e-9)))});
}

std::vector<Case> cases_of(void (*add_cases)(Table&)) {
  Table table;
  add_cases(table);
  return table.cases;
}

std::string refusal(const Case& test, const Mode& mode) {
  return error_from(ErrorKind::trace, [&] { compile_case(test, mode, Generator(0)); });
}

void expect_refusals(const std::vector<Case>& cases, const std::string& subject) {
  for (const Case& test : cases) {
    const std::string text = test.expression.text;
    for (const Mode& mode : kCompiledModes) {
      SCOPED_TRACE(to_string(test) + " | " + mode.name);
      const std::string message = refusal(test, mode);
      EXPECT_THAT(message, AllOf(testing::StartsWith(text.substr(0, text.find('(')) + ":"),
                                 HasSubstr(subject), HasSubstr("depend")));
      if (mode.origin != Origin::declared) continue;
      EXPECT_THAT(message, HasSubstr(mentions(text, "m") ? "columns" : "rows"));
    }
  }
}

TEST(SymbolicRefusal, SaysThatTheRankDependsOnASymbol) {
  expect_refusals(cases_of(rank_cases), "rank");
}

TEST(SymbolicRefusal, SaysThatTheNumberOfResultsDependsOnASymbol) {
  expect_refusals(cases_of(count_cases), "number of");
}

TEST(SymbolicRefusal, SaysThatAViewsValidityDependsOnASymbol) {
  expect_refusals(cases_of(stride_cases), "strides");
}

TEST(SymbolicRefusal, AllcloseNeedsValuesWhichNoTraceHas) {
  for (const Case& test : cases_of(value_cases)) {
    for (const Mode& mode : kCompiledModes)
      EXPECT_THAT(refusal(test, mode), HasSubstr("lt::compile")) << test << " | " << mode.name;
  }
}

TEST(SymbolicRefusal, LazyCodeGivesTheFixedSizeAnswer) {
  for (const Case& test : refused_cases()) expect_like_fixed_sizes(test, kLazyModes);
}

TEST(SymbolicAliasing, ATraceCopiesUnlessEverySizeAliases) {
  const auto expect = [](const Source& input, const Expression& write, const Expression& copied) {
    expect_like_fixed_sizes({{input}, write}, kLazyModes);
    expect_like_fixed_sizes({{input}, write}, kCompiledModes, copied);
  };
  expect(reals(N, 3), SAME(reshape(transpose(x, 0, 1), {3 * n}).add_(1)),
         SAME(reshape(transpose(x, 0, 1), {3 * n}) + 1));
  expect(reals(N, 3), SAME(contiguous(transpose(x, 0, 1)).add_(1)), SAME(transpose(x, 0, 1) + 1));
  expect(reals(3, kBound), SAME(flatten(narrow(x, 1, 0, n)).add_(1)),
         SAME(flatten(narrow(x, 1, 0, n)) + 1));
  expect(reals(3, kBound), SAME(contiguous(narrow(x, 1, 0, n)).add_(1)),
         SAME(narrow(x, 1, 0, n) + 1));
}

}  // namespace

std::vector<Case> refused_cases() {
  Table table;
  for (const auto add_cases : {rank_cases, count_cases, stride_cases, value_cases})
    add_cases(table);
  return table.cases;
}

}  // namespace lt::test::symbolic
