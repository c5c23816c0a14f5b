#include <gmock/gmock.h>
#include <lt/lt.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <ranges>
#include <span>
#include <vector>

#include "frame.h"
#include "postprocess.h"

namespace detect {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

using Box = std::array<float, 4>;

struct Candidate {
  Box box{};
  float score = 0;
  std::int64_t label = 0;
};

float area(const Box& box) {
  return std::max(box[2] - box[0], 0.0F) * std::max(box[3] - box[1], 0.0F);
}

float iou(const Box& a, const Box& b) {
  const float shared = area(
      {std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3])});
  return shared / (area(a) + area(b) - shared);
}

std::vector<Candidate> candidates_of(const Frame& frame) {
  const auto boxes = frame.boxes.to_vector<float>();
  const auto all_scores = frame.class_scores.to_vector<float>();
  std::vector<Candidate> candidates;
  for (std::int64_t i = 0; i < frame.boxes.size(0); ++i) {
    const auto scores = std::span(all_scores).subspan(i * class_count, class_count);
    const auto best = std::ranges::max_element(scores);
    if (*best <= score_threshold) continue;
    Box box{};
    for (int edge = 0; edge < 4; ++edge)
      box[edge] = std::clamp(boxes[4 * i + edge], 0.0F, image_side);
    candidates.push_back({box, *best, best - scores.begin()});
  }
  return candidates;
}

/// Compares classes, where the function offsets boxes.
std::vector<Candidate> plain_postprocess(const Frame& frame) {
  std::vector<Candidate> candidates = candidates_of(frame);
  std::multimap<float, Candidate, std::greater<>> by_score;  // Equals keep their order.
  for (const Candidate& candidate : candidates) by_score.emplace(candidate.score, candidate);
  std::ranges::copy(std::views::values(by_score), candidates.begin());
  candidates.resize(std::min<std::size_t>(candidates.size(), max_candidates));
  std::vector<Candidate> kept;
  for (const Candidate& candidate : candidates) {
    const auto suppresses = [&](const Candidate& other) {
      return other.label == candidate.label && iou(other.box, candidate.box) > iou_threshold;
    };
    if (std::ranges::none_of(kept, suppresses)) kept.push_back(candidate);
  }
  return kept;
}

/// Returns the function's results.
std::vector<lt::Tensor> expect_as_plain_loop(const lt::Function& postprocess, const Frame& frame) {
  std::vector<float> boxes;
  std::vector<float> scores;
  std::vector<std::int64_t> classes;
  std::vector<std::int64_t> counts(class_count);
  for (const Candidate& detection : plain_postprocess(frame)) {
    boxes.insert(boxes.end(), detection.box.begin(), detection.box.end());
    scores.push_back(detection.score);
    classes.push_back(detection.label);
    ++counts[detection.label];
  }
  std::vector<lt::Tensor> results = postprocess({frame.boxes, frame.class_scores});
  EXPECT_THAT(results.at(0).sizes(), ElementsAre(std::ssize(scores), 4));
  EXPECT_EQ(results.at(0).to_vector<float>(), boxes);
  EXPECT_EQ(results.at(1).to_vector<float>(), scores);
  EXPECT_EQ(results.at(2).to_vector<std::int64_t>(), classes);
  EXPECT_EQ(results.at(3).to_vector<std::int64_t>(), counts);
  return results;
}

TEST(Detect, FindsEachOfAFewObjectsOnce) {
  const auto results = expect_as_plain_loop(compile_postprocess(), synthetic_frame(2100, 3, 1));
  EXPECT_EQ(results[0].size(0), 3);
}

TEST(Detect, TakesTheBestOfTooManyCandidates) {
  const Frame frame = synthetic_frame(max_anchors, 150, 2);
  ASSERT_GT(std::ssize(candidates_of(frame)), max_candidates);
  expect_as_plain_loop(compile_postprocess(), frame);
}

TEST(Detect, FindsNothingWhereNothingPasses) {
  const lt::Function postprocess = compile_postprocess();
  for (const int anchors : {0, 1, 8400}) {
    SCOPED_TRACE(anchors);
    const auto results = expect_as_plain_loop(postprocess, synthetic_frame(anchors, 0, 3));
    EXPECT_THAT(results[1].to_vector<float>(), IsEmpty());
    EXPECT_THAT(results[3].to_vector<int>(), ElementsAre(0, 0, 0, 0));
  }
}

TEST(Detect, SuppressesOnlyWithinAClass) {
  const Frame frame{
      lt::tensor<float>({10, 10, 90, 90, 10, 10, 90, 90, 12, 10, 92, 90}, {3, 4}),
      lt::tensor<float>({0.7F, 0, 0, 0, 0, 0, 0, 0.8F, 0.9F, 0, 0, 0}, {3, class_count})};
  const auto results = expect_as_plain_loop(compile_postprocess(), frame);
  EXPECT_THAT(results[2].to_vector<int>(), ElementsAre(0, 3));
}

TEST(Detect, CompilesOnceForFramesOfAnySize) {
  const std::int64_t before = lt::metrics().compiles;
  const lt::Function postprocess = compile_postprocess();
  std::mt19937 generator;
  for (int objects = 0; objects < 30; ++objects) {
    SCOPED_TRACE(objects);
    expect_as_plain_loop(postprocess, synthetic_frame(generator() % 2000, objects, objects));
  }
  EXPECT_EQ(lt::metrics().compiles - before, 1);
}

}  // namespace
}  // namespace detect
