// Indexed writes that move whole rows, and share them among threads.

#include "support/tensors.h"

namespace lt::test {
namespace {

TEST(ScatterOfRows, AddsInTheOrderOfTheSourceOnAnyThreads) {
  Random random(1);
  for (const std::int64_t width : {1, 3, 256}) {
    const std::int64_t count = 300'000 / width;
    const Tensor source = random_tensor(random, {count, width});
    std::vector<std::int64_t> ids(count);
    for (std::int64_t& id : ids) id = between(random, 0, 99);
    const std::vector<float> terms = source.to_vector<float>();
    std::vector<float> want(100 * width);
    for (std::int64_t i = 0; i < count * width; ++i)
      want[(ids[i / width] * width) + (i % width)] += terms[i];
    for (const int threads : {1, 2, 5}) {
      const Threads scope(threads);
      EXPECT_TRUE(matches(index_add(zeros({100, width}), 0, longs(ids), source),
                          tensor(want, {100, width})))
          << width << " wide on " << threads;
    }
  }
}

TEST(ScatterOfRows, StoresAPositionForEachRowAndNotForEachElement) {
  Random random(2);
  const Tensor source = random_tensor(random, {2048, 256});
  const Tensor ids = arange(2048) % 100;
  EXPECT_LT(extra_bytes([&] { eval(index_add(zeros({100, 256}), 0, ids, source)); }), 1 << 19);
}

TEST(ScatterOfRows, ABadIndexChangesNothing) {
  const Tensor target = ones({4, 32});
  eval(target);
  error_from(ErrorKind::index, [&] {
    target.scatter_add_(0, longs({1, 4}).unsqueeze(1).expand({2, 32}), ones({2, 32}));
    eval(target);
  });
  EXPECT_TRUE(matches(target, ones({4, 32})));
}

}  // namespace
}  // namespace lt::test
