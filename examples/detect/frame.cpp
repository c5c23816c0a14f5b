#include "frame.h"

#include <lt/ops/create.h>

#include <algorithm>
#include <random>
#include <vector>

namespace detect {
namespace {

struct Anchor {
  std::array<float, 4> box{};
  std::array<float, class_count> scores{};
};

float uniform(std::mt19937& generator, float low, float high) {
  return std::uniform_real_distribution<float>(low, high)(generator);
}

Anchor noise(std::mt19937& generator) {
  Anchor anchor;
  for (int axis = 0; axis < 2; ++axis) {
    const float centre = uniform(generator, 0, image_side);
    const float reach = uniform(generator, 30, 120);
    anchor.box[axis] = centre - reach;
    anchor.box[axis + 2] = centre + reach;
  }
  for (float& score : anchor.scores) score = uniform(generator, 0, 0.3F);
  return anchor;
}

}  // namespace

Frame synthetic_frame(std::int64_t anchors, std::int64_t objects, std::uint32_t seed) {
  std::mt19937 generator(seed);
  std::vector<Anchor> all(anchors);
  std::ranges::generate(all, [&] { return noise(generator); });

  auto next = all.begin();
  for (std::int64_t object = 0; object < objects; ++object) {
    const auto box = noise(generator).box;
    const auto label = generator() % class_count;
    for (int i = 0; i < anchors_per_object && next != all.end(); ++i, ++next) {
      std::ranges::transform(box, next->box.begin(),
                             [&](float edge) { return edge + uniform(generator, -5, 5); });
      next->scores[label] = uniform(generator, 0.55F, 1);
    }
  }
  std::ranges::shuffle(all, generator);

  std::vector<float> boxes;
  std::vector<float> scores;
  for (const Anchor& anchor : all) {
    boxes.insert(boxes.end(), anchor.box.begin(), anchor.box.end());
    scores.insert(scores.end(), anchor.scores.begin(), anchor.scores.end());
  }
  return {lt::tensor(boxes, {anchors, 4}), lt::tensor(scores, {anchors, class_count})};
}

}  // namespace detect
