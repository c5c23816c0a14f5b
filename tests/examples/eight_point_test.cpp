#include <gmock/gmock.h>
#include <lt/lt.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "essential.h"
#include "scene.h"
#include "weighting.h"

namespace eight_point {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::IsNan;
using ::testing::Lt;

using Counts = std::vector<std::int64_t>;

constexpr Flaws flawless{.noise = 0, .outlier_share = 0};

std::vector<double> errors_on(const Scenes& scenes) {
  return errors(compile_essential_matrices()(scenes.arguments).at(0), scenes);
}

TEST(EightPoint, RecoversTheMotionFromExactMatches) {
  EXPECT_THAT(errors_on(synthetic_scenes({20, 33, 100, 1000, 20'000}, 1, flawless)),
              Each(Lt(1e-5)));
}

TEST(EightPoint, NeedsNoMoreThanEightMatches) {
  EXPECT_THAT(errors_on(synthetic_scenes(Counts(100, 8), 2, flawless)), Each(Lt(1e-2)));
}

TEST(EightPoint, CompilesOnceForAnyBatchAndAnyCounts) {
  const std::int64_t before = lt::metrics().compiles;
  const lt::Function essential_matrices = compile_essential_matrices();
  std::mt19937 generator;
  for (const int pairs : {8, 0, 1, 3, 8, 17, 100}) {
    SCOPED_TRACE(pairs);
    Counts counts(pairs);
    for (std::int64_t& count : counts) count = 100 + generator() % 400;
    const Scenes scenes = synthetic_scenes(counts, generator());
    const lt::Tensor estimates = essential_matrices(scenes.arguments).at(0);
    EXPECT_THAT(estimates.sizes(), ElementsAre(pairs, 3, 3));
    EXPECT_THAT(errors(estimates, scenes), Each(Lt(0.03)));
  }
  EXPECT_EQ(lt::metrics().compiles - before, 1);
}

TEST(EightPoint, GivesTheSingularValuesOfAnEssentialMatrix) {
  const Scenes scenes = synthetic_scenes({30, 200, 50}, 3, {.noise = 0.02});
  const lt::Tensor e = compile_essential_matrices()(scenes.arguments).at(0);
  // Without an SVD: each singular value is its own cube, and their squares add up to 2.
  EXPECT_TRUE(lt::allclose(lt::matmul(lt::matmul(e, e.transpose(1, 2)), e), e, 0, 1e-5));
  EXPECT_THAT(lt::square(e).sum({1, 2}).to_vector<float>(), Each(testing::FloatNear(2, 1e-5F)));
}

TEST(EightPoint, DiscountsOutliersByTheirWeights) {
  const Counts counts(4, 200);
  EXPECT_THAT(errors_on(synthetic_scenes(counts, 4, {.noise = 0, .outlier_weight = 0})),
              Each(Lt(1e-5)));
  EXPECT_THAT(errors_on(synthetic_scenes(counts, 4, {.noise = 0, .outlier_weight = 1})),
              Each(Gt(0.03)));
}

TEST(EightPoint, GivesNanOnlyForPairsWithTooFewMatches) {
  EXPECT_THAT(errors_on(synthetic_scenes({50, 0, 7, 50, 1}, 5, flawless)),
              ElementsAre(Lt(1e-5), IsNan(), IsNan(), Lt(1e-5), IsNan()));
  EXPECT_THAT(errors_on(synthetic_scenes({0, 0}, 5)), ElementsAre(IsNan(), IsNan()));
  const Flaws half_unweighted{.noise = 0, .outlier_share = 0.5, .outlier_weight = 0};
  EXPECT_THAT(errors_on(synthetic_scenes({14, 100}, 5, half_unweighted)),
              ElementsAre(IsNan(), Lt(1e-5)));
}

TEST(EightPoint, RefusesCountsThatDoNotAddUpToTheMatches) {
  const lt::Function essential_matrices = compile_essential_matrices();
  std::vector<lt::Tensor> arguments = synthetic_scenes({20, 20}, 6).arguments;
  for (const Counts& counts : {Counts{20, 19}, Counts{20, 21}, Counts{1, 0}, Counts{41, -1}}) {
    arguments.back() = lt::tensor(counts);
    EXPECT_THROW(essential_matrices(arguments), lt::Error) << testing::PrintToString(counts);
  }
}

TEST(EightPoint, LearnsThroughTheSvdToIgnoreOutliers) {
  const Weighting weighting(200);
  const Scenes unseen = synthetic_scenes(Counts(41, 200), 0);
  const auto median_error = [&] {
    std::vector<double> all = errors(weighting.estimate(unseen), unseen);
    std::ranges::sort(all);
    return all[all.size() / 2];
  };
  EXPECT_GT(median_error(), 0.3);
  for (std::uint32_t step = 1; step <= 100; ++step)
    weighting.learn_from(synthetic_scenes(Counts(8 + (step % 3), 200), step));
  EXPECT_LT(median_error(), 0.05);
}

}  // namespace
}  // namespace eight_point
