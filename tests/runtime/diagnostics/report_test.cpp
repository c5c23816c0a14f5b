#include <nlohmann/json.hpp>
#include <optional>

#include "support/fresh_process.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// The finding of this kind about a line of this file, or nothing.
std::string found(Finding::Kind kind, int line) {
  for (const Finding& finding : report().findings) {
    if (finding.kind == kind && finding.line == line && finding.file == __FILE__)
      return finding.text;
  }
  return {};
}

TEST(Report, FindsAReadInALoopButNotAnEvalOrAReadOfWhatIsThere) {
  const Tensor ready = floats({1});
  const int line = __LINE__;
  for (int i = 0; i < 12; ++i) {
    (ready + i).item<float>();
    eval(ready + i);
    ready.item<float>();
    nonzero(ready > i).size(0);
  }
  EXPECT_THAT(found(Finding::Kind::evaluations, line + 2),
              HasSubstr("item forced an evaluation 12 times"));
  EXPECT_EQ(found(Finding::Kind::evaluations, line + 3), "");
  EXPECT_EQ(found(Finding::Kind::evaluations, line + 4), "");
  EXPECT_THAT(found(Finding::Kind::evaluations, line + 5), HasSubstr("a size as a number"));
}

TEST(Report, BlamesTheTensorWhoseSizeChanges) {
  const int line = __LINE__;
  for (int n = 2; n < 12; ++n) {
    const Tensor fixed = tensor(std::vector<float>(31), {31, 1});
    const Tensor changing = tensor(std::vector<float>(31 * n), {31, n});
    eval(atan(fixed) + changing);
    release_memory();  // Or one plan would come to serve all the sizes.
  }
  EXPECT_THAT(found(Finding::Kind::compiles, line + 3),
              AllOf(HasSubstr("report_test.cpp:" + std::to_string(line + 4) + " compiled 10 times"),
                    HasSubstr("size 1 of"), HasSubstr("[31, 10] to [31, 11]")));
}

TEST(Report, SeesASizeThatChangesThroughAView) {
  const Tensor x = tensor(std::vector<float>(47));
  for (int n = 2; n < 12; ++n) {
    eval(x.narrow(0, 0, n).sum());
    release_memory();
  }
  EXPECT_THAT(found(Finding::Kind::compiles, __LINE__ - 3),
              HasSubstr("size 0 of an operand of sum"));
}

TEST(Report, LetsOneLineCompileLayersWithWeightsOfTheirOwn) {
  for (int layer = 0; layer < 12; ++layer) {
    const Tensor weight = floats({1, 2});
    compile([&](const Tensor& x) { return x * weight; }, {{f32, {2}}});
    EXPECT_EQ(found(Finding::Kind::compiles, __LINE__ - 1), "");
  }
}

TEST(Report, TellsOtherCausesOfCompilesApart) {
  const auto body = [](const Tensor& x) { return x + 1; };
  const double before = metrics().compile_seconds;
  const auto chain = [](int length) {
    Tensor x = ones({37});
    for (int i = 0; i < length; ++i) x = atan(x);
    return x;
  };
  const int line = __LINE__;
  for (int n = 2; n < 12; ++n) {
    compile(body, {{f32, {3}}});
    compile(body, {{f32, {n}}});
    eval(chain(n));
  }
  EXPECT_THAT(found(Finding::Kind::compiles, line + 2), HasSubstr("Keep the Function"));
  EXPECT_THAT(found(Finding::Kind::compiles, line + 3), HasSubstr("size 0 of an argument"));
  EXPECT_THAT(found(Finding::Kind::compiles, line + 4), HasSubstr("its operators changed"));
  EXPECT_GT(metrics().compile_seconds, before);
}

Report awkward_report() {
  const Finding finding{
      Finding::Kind::fallbacks, "sort", "a\"b\\c\n\xff\xc3\xa9.cpp", 7, 3, "x\ty"};
  return {{finding, finding},
          {.compiles = 1'234'567, .live_bytes = 2'500'000, .compile_seconds = 0.5}};
}

TEST(Report, IsValidJsonWhateverTheNames) {
  const nlohmann::json parsed = nlohmann::json::parse(to_json(awkward_report()));
  EXPECT_EQ(parsed["findings"][1]["file"], R"(a"b\c\x0a\xffé.cpp)");
  EXPECT_EQ(parsed["findings"][0]["line"], 7);
  EXPECT_EQ(parsed["compiles"], 1'234'567);
  EXPECT_EQ(parsed["compile_seconds"], 0.5);
}

TEST(Report, HasOneEscapedSeriesForEachLineInPrometheus) {
  EXPECT_THAT(
      to_prometheus(awkward_report()),
      AllOf(
          HasSubstr("# TYPE lt_compiles_total counter\nlt_compiles_total 1234567\n"),
          HasSubstr("# TYPE lt_live_bytes gauge\nlt_live_bytes 2500000\n"),
          testing::EndsWith(
              "gauge\n"
              R"(lt_findings{kind="fallbacks",operation="sort",file="a\"b\\c\\x0a\\xffé.cpp",line="7"} 6)"
              "\n")));
}

TEST(Report, IsPrintedAtExitOnRequest) {
  with_variable("LT_REPORT", "1", [] { eval(ones({2}) + 1); }, "nothing amiss.*compiles +1\n");
}

class Variable : public testing::TestWithParam<const char*> {};

TEST_P(Variable, WithAMisspeltValueIsAnError) {
  with_variable(GetParam(), "yes", [] {
    EXPECT_THAT(error_from(ErrorKind::argument, [] { eval(ones({2}) + 1); }),
                AllOf(HasSubstr(GetParam()), HasSubstr("\"yes\"")));
  });
}
INSTANTIATE_TEST_SUITE_P(Each, Variable,
                         testing::Values("LT_REPORT", "LT_CHECK_NAN", "LT_PERF_MAP", "LT_JIT",
                                         "LT_NUM_THREADS"));

}  // namespace
}  // namespace lt::test
