#include <stop_token>
#include <thread>

#include "io/scratch_files.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;
using testing::Each;

constexpr std::int64_t kVast = std::int64_t{1} << 36;

/// Calls the function, and asks it to stop as soon as it has allocated `bytes`.
void call_and_stop(const Function& function, const std::vector<Tensor>& arguments,
                   std::int64_t bytes) {
  std::stop_source source;
  const std::int64_t before = metrics().live_bytes;
  const std::jthread watcher([&](const std::stop_token& ended) {
    while (metrics().live_bytes - before < bytes && !ended.stop_requested())
      std::this_thread::yield();
    source.request_stop();
  });
  function(arguments, {.stop = source.get_token()});
}

TEST(Stop, ComesBeforeTheArgumentsAreComputed) {
  const Function next = compile([](const Tensor& x) { return x + 1; }, {{f32, {2, 2}}});
  const Tensor pending = matmul(ones({2, 2}), ones({2, 2}));
  std::stop_source source;
  source.request_stop();
  const auto call = [&] {
    EXPECT_THAT([&] { next({pending}, {.stop = source.get_token()}); },
                throws(ErrorKind::cancelled));
  };
  EXPECT_EQ(counted(&Metrics::kernel_launches, call), 0);
  EXPECT_THAT(values(pending), Each(2));
}

// Each of these is one kernel that would run for hours, on an operand that is one element repeated.
TEST(Stop, IsSeenInsideEachKindOfLongKernel) {
  const std::vector<std::function<Tensor(const Tensor&)>> bodies = {
      [](const Tensor& x) { return matmul(x.expand({64, kVast}), x.expand({kVast, 64})); },
      [](const Tensor& x) {
        return sum(sin(x.expand({1 << 22, 1 << 14}) * arange(0, 1 << 14)), 1);
      },
      [](const Tensor& x) { return topk(x.expand({256, kVast}), 2).indices; },
      [](const Tensor& x) {
        const Tensor keys = x.expand({1, 1, kVast, 16});
        return scaled_dot_product_attention(x.expand({1, 1, 64, 16}), keys, keys);
      },
      [](const Tensor& x) {
        return conv2d(x.expand({1, 4096, 2048, 2048}), x.expand({2, 4096, 9, 9}));
      }};
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    for (const int threads : {1, 2}) {
      SCOPED_TRACE(testing::Message() << "body " << i << " on " << threads);
      const Function function = compile(bodies[i], {{f32, {1}}}, {.threads = threads});
      const Tensor x = floats({1});
      EXPECT_THAT([&] { call_and_stop(function, {x}, 4096); }, throws(ErrorKind::cancelled));
    }
  }
}

TEST(Stop, LeavesOneLongLapackRoutineToFinishAlone) {
  Random random(1);
  const Tensor x = random_tensor(random, {900, 900});
  const Function function =
      compile([](const Tensor& y) { return linalg::svd(y).u; }, {{f32, x.shape()}});
  const std::int64_t before = metrics().live_bytes;
  // The result, and a copy of the matrix. By then nothing but the routine is left to see a stop.
  EXPECT_THAT([&] { call_and_stop(function, {x}, 2 * x.numel() * 4); },
              throws(ErrorKind::cancelled));
  const std::stop_source unused;
  EXPECT_TRUE(matches(function({x}, {.stop = unused.get_token()})[0], function({x})[0]));
  while (metrics().live_bytes > before + x.numel()) std::this_thread::yield();
}

TEST(Stop, IsSeenInAnArgumentAndUndoesTheWritesBeforeIt) {
  const auto endless = [](const Tensor& x) {
    return matmul(x[0].expand({64, kVast}), x[0].expand({kVast, 64}));
  };
  const Tensor cache = floats({1, 1});
  const Function next = compile([](const Tensor& x) { return x + 1; }, {{f32, {64, 64}}});
  EXPECT_THAT([&] { call_and_stop(next, {endless(cache)}, 4096); }, throws(ErrorKind::cancelled));

  const Function step =
      compile([&](const Tensor& x) { return x[0].add_(1), endless(x); }, {{f32, {2}}});
  EXPECT_THAT([&] { call_and_stop(step, {cache}, 4096); }, throws(ErrorKind::cancelled));
  EXPECT_THAT(values(cache), Each(1));
}

}  // namespace
}  // namespace lt::test
