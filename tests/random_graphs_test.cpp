// Whole random programs, on every engine, lazily and compiled, against a run without optimisation.

#include <numeric>

#include "support/random_program.h"
#include "support/targets.h"

namespace lt::test {
namespace {

using Kind = RandomProgram::Kind;

/// `--gtest_random_seed=N` runs another batch of programs.
std::vector<std::uint64_t> seeds(std::uint64_t count) {
  std::vector<std::uint64_t> list(count);
  std::iota(list.begin(), list.end(), GTEST_FLAG_GET(random_seed) * count);
  return list;
}

std::vector<Tensor> run_lazily(const RandomProgram& program, const runtime::Target& target) {
  const runtime::TargetScope scope(target);
  const std::vector<Tensor> results = program(program.inputs());
  eval(results);
  return results;
}

std::vector<Tensor> run_compiled(const RandomProgram& program, const runtime::Target& target) {
  const runtime::TargetScope scope(target);
  return compile(program, program.specs())(program.inputs());
}

void expect_all_match(const std::vector<Tensor>& got, const std::vector<Tensor>& want,
                      double tolerance) {
  ASSERT_EQ(got.size(), want.size());
  for (std::size_t i = 0; i < got.size(); ++i)
    EXPECT_TRUE(matches(got[i], want[i], tolerance)) << "result " << i;
}

void expect_engines_agree(Kind kind, double tolerance) {
  for (const std::uint64_t seed : seeds(150)) {
    const RandomProgram program(seed, kind);
    SCOPED_TRACE(program.text());
    const std::vector<Tensor> want = run_lazily(program, reference_target());
    for (const auto& [name, target] : engines()) {
      SCOPED_TRACE(name);
      expect_all_match(run_lazily(program, target), want, tolerance);
      SCOPED_TRACE("compiled");
      expect_all_match(run_compiled(program, target), want, tolerance);
    }
    if (testing::Test::HasFailure()) return;
  }
}

TEST(RandomGraphs, HaveEqualBitsFusedOrNotOnEveryEngine) { expect_engines_agree(Kind::exact, 0); }

TEST(RandomGraphs, WithSumsAgreeOnEveryEngine) { expect_engines_agree(Kind::smooth, 5e-5); }

TEST(RandomGraphs, HaveEqualBitsOnAnyNumberOfThreads) {
  for (const std::uint64_t seed : seeds(150)) {
    const RandomProgram program(seed, Kind::smooth);
    SCOPED_TRACE(program.text());
    const Function function = compile(program, program.specs());
    const Threads one(1);
    const std::vector<Tensor> want = function(program.inputs());
    for (const int count : {2, 3, 7}) {
      const Threads several(count);
      expect_all_match(function(program.inputs()), want, 0);
    }
  }
}

}  // namespace
}  // namespace lt::test
