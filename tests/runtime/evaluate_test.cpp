#include <pthread.h>

#include <cfenv>
#include <thread>

#include "ir/primitives/structural.h"
#include "runtime/lazy/plan_cache.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Evaluate, RecordingRunsNothingAndReadingRunsOnce) {
  Tensor y;
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { y = floats({1, 2}) * 3 + 1; }), 0);
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { y.to_vector<float>(); }), 1);
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { y.to_vector<float>(); }), 0);
  EXPECT_EQ(counted(&Metrics::host_syncs, [&] { y[1].item<float>(); }), 1);
}

TEST(Evaluate, OtherScalarsAndOffsetsNeedNoCompile) {
  const Tensor x = arange(0.0, 60.0).reshape({6, 10});
  eval(x);
  const auto run = [&](int i) {
    const Tensor y = (x * i).narrow(1, i, 3)[i] + 2;
    const auto first = static_cast<float>((11 * i * i) + 2);
    EXPECT_THAT(y.to_vector<float>(), ElementsAre(first, first + i, first + 2 * i));
  };
  run(0);
  const Metrics before = metrics();
  for (int i = 1; i < 6; ++i) run(i);
  EXPECT_EQ(metrics().compiles, before.compiles);
  EXPECT_EQ(metrics().cache_hits, before.cache_hits + 5);
}

TEST(Evaluate, AHeldValueThatWasStoredAnywayIsKept) {
  Random random(1);
  const Tensor w = random_tensor(random, {8, 8});
  const Tensor hidden = relu(matmul(w, w));
  eval(matmul(hidden, w));
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { eval(hidden); }), 0);
}

TEST(Evaluate, ALoopThatReadsOnlyASummaryDoesNotComputeItsWholeHistory) {
  Tensor state = ones({19});
  const Metrics before = metrics();
  for (int step = 1; step <= 100; ++step) {
    state = state + 1;
    ASSERT_EQ(sum(state).item<int>(), 19 * (step + 1));
  }
  EXPECT_LE(metrics().compiles - before.compiles, 5);
}

TEST(Evaluate, ThePlanCacheIsBounded) {
  runtime::PlanCache cache(2, 1000);
  const auto compiles_for = [&](int size) {
    ir::Graph graph;
    graph.outputs = {graph.append({{prim::iota, {}, {i64, {size}}}, {}})};
    const record::Sites sites([](int) -> const record::Site& { return record::current_site(); });
    return counted(&Metrics::compiles,
                   [&] { cache.program_for(graph, runtime::current_target(), sites); });
  };
  std::vector<std::int64_t> compiles;
  for (const int size : {1, 2, 1, 3, 1, 2}) compiles.push_back(compiles_for(size));
  EXPECT_THAT(compiles, ElementsAre(1, 1, 0, 1, 0, 1));
}

TEST(Evaluate, ALoopThatNeverEvaluatesStaysBounded) {
  const std::vector<float> step(1 << 18, 1);
  const std::int64_t before = metrics().live_bytes;
  Tensor total = zeros({1 << 18});
  for (int i = 0; i < 200; ++i) {
    Tensor frame;
    const auto make = [&] { frame = tensor(step); };
    i < 100 ? make() : std::thread(make).join();
    total = total + frame;
    ASSERT_LT(metrics().live_bytes - before, 80 << 20);
  }
  EXPECT_EQ(total[5].item<float>(), 200);
}

TEST(Evaluate, ALongChainNeedsLittleStack) {
  static float result = 0;
  const auto chain = [](void* /*unused*/) -> void* {
    const auto count = [](Tensor x) {
      for (int i = 0; i < 20000; ++i) x = x + 1;
      return x;
    };
    result = compile(count, {{f32, {1}}})({count(zeros({1}))})[0].item<float>();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} << 10);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, chain, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  EXPECT_EQ(result, 40000);
}

TEST(Evaluate, AChainOfShufflesIsCutBeforeItsIndexExplodes) {
  Tensor x = arange(0, 210);
  std::int64_t source = 1;
  for (int i = 0; i < 40; ++i) {
    x = x.reshape({6, 35}).transpose(0, 1).reshape({210});
    source = source * 35 % 209;
  }
  EXPECT_EQ(x[1].item<std::int64_t>(), source);
}

TEST(Evaluate, WorksInADestructorAsTheThreadEnds) {
  static int wrong = -1;
  struct Late {
    ~Late() {  // NOLINT(bugprone-exception-escape)
      wrong = 0;
      for (int n = 1; n < 4000; n += 61)
        wrong += static_cast<int>(amin(softmax(floats(std::vector<float>(n)), 0)).item<float>() !=
                                  1.0F / n);
    }
  };
  std::thread([] {
    thread_local const Late late;
    eval(softmax(floats({1, 2}), 0));
  }).join();
  EXPECT_EQ(wrong, 0);
}

TEST(Evaluate, ThreadsMayEvaluateOnePendingWriteTogether) {
  for (int round = 0; round < 200; ++round) {
    const Tensor x = floats(std::vector<float>(4096, 1));
    x.slice(0, 1).mul_(3);
    std::vector<double> sums(4);
    {
      std::vector<std::jthread> threads;
      threads.reserve(sums.size());
      for (double& total : sums) threads.emplace_back([&] { total = sum(x).item<double>(); });
    }
    ASSERT_THAT(sums, testing::Each(1 + (3 * 4095)));
  }
}

TEST(Evaluate, BadDataThrowsAndTheNextCallWorks) {
  const Tensor table = arange(0.0, 6.0).reshape({3, 2});
  const Tensor bad = embedding(table, longs({0, -4}));
  const std::string line = "evaluate_test.cpp:" + std::to_string(__LINE__ - 1);
  EXPECT_EQ(error_from(ErrorKind::index, [&] { eval(bad + 1); }),
            "embedding: an index must be in [0, 3), but got -4 (" + line + ")");
  EXPECT_THAT(error_from(ErrorKind::value, [] { eval(longs({1, 2}) % longs({1, 0})); }),
              HasSubstr("remainder: an integer is divided by zero"));
  EXPECT_THAT(error_from(ErrorKind::memory, [] { eval(zeros({std::int64_t{1} << 58})); }),
              HasSubstr("zeros: cannot allocate"));
  EXPECT_THAT(values(embedding(table, longs({2}))), ElementsAre(4, 5));
}

#ifdef __x86_64__
TEST(Evaluate, IgnoresTheHostsRoundingMode) {
  const Tensor third = floats({1}) / floats({3});
  std::fesetround(FE_DOWNWARD);
  eval(third);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(third.item<float>(), 0x1.555556p-2F);
}
#endif

TEST(Settings, RejectWhatDoesNotExist) {
  EXPECT_THAT(error_from(ErrorKind::argument, [] { set_num_threads(0); }), HasSubstr("got 0"));
  EXPECT_THAT(error_from(ErrorKind::device, [] { static_cast<void>(Device("tpu")); }),
              HasSubstr("\"tpu\""));
  EXPECT_EQ(devices().front(), Device("cpu"));
}

}  // namespace
}  // namespace lt::test
