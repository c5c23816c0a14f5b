#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "support/tensors.h"

namespace lt::test {
namespace {

template <class Work>
void on_threads(int count, const Work& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
}

class SharedFunction : public testing::Test {
 protected:
  Function compiled(int threads) const {
    const auto body = [&](const Tensor& x) {
      const Tensor y = softmax(gelu(linear(x, weight)), -1);
      return sum(y.index({x.select(1, 0) > -1}), 0);
    };
    return compile(body, {{f32, {Dim::up_to(512), 64}}}, {.threads = threads});
  }

  /// The last is large enough to be shared out.
  void SetUp() override {
    const Function alone = compiled(1);
    for (const int rows : {0, 1, 2, 3, 5, 8, 13, 200}) {
      inputs.push_back(random_tensor(random, {rows, 64}));
      answers.push_back(alone({inputs.back()})[0]);
    }
    // A weight of its own, so that the threads race to pack it.
    weight = tensor(weight.to_vector<float>(), weight.shape());
    function = compiled(4);
  }

  bool is_right(std::size_t i) const {
    const Span<std::byte> got = function({inputs[i]})[0].bytes();
    return std::memcmp(got.data(), answers[i].bytes().data(), got.size()) == 0;
  }

  Random random{1};
  Tensor weight = random_tensor(random, {64, 64});
  std::vector<Tensor> inputs, answers;
  Function function;
};

TEST_F(SharedFunction, GivesSixteenThreadsTheBitsOfOneForAHundredThousandCalls) {
  std::atomic<int> right{0};
  on_threads(16, [&](int thread) {
    for (int call = 0; call < 100'000 / 16; ++call)
      right += is_right(call % 64 == 0 ? 7 : (call + thread) % 7) ? 1 : 0;
  });
  EXPECT_EQ(right, 100'000);
}

TEST_F(SharedFunction, GivesALoneCallerTheSameBitsWithHelp) {
  for (int call = 0; call < 200; ++call) {
    ASSERT_TRUE(is_right(7));
    // Long enough for the helpers to leave.
    if (call % 20 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

TEST_F(SharedFunction, RunsInsideTheHostsOwnTbbTasksEvenIfTheyAreCancelled) {
  std::atomic<int> right{0};
  // Through an atomic, since ThreadSanitizer cannot see how oneTBB orders its workers with this
  // thread.
  static std::atomic<const std::function<void()>*> task;
  static std::atomic<int> finished;
  const std::function<void()> call = [&] { right += is_right(7) ? 1 : 0; };
  task = &call;
  finished = 0;
  tbb::parallel_for(0, 64, [](int /*i*/) {
    (*task)();
    ++finished;
  });
  EXPECT_EQ(finished, 64);
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    right += is_right(7) ? 1 : 0;
  });
  EXPECT_EQ(right, 65);
}

TEST_F(SharedFunction, CanBeCancelledFromAnotherThread) {
  std::atomic<bool> started{false};
  const std::jthread worker([&](const std::stop_token& stop) {
    const auto call_for_ever = [&] {
      for (;; started = true) function({inputs[7]}, {.stop = stop});
    };
    EXPECT_THAT(error_from(ErrorKind::cancelled, call_for_ever),
                testing::HasSubstr("asked to stop"));
    EXPECT_TRUE(is_right(7));
  });
  while (!started) std::this_thread::yield();
}

TEST(LazyCode, SharesPendingTensorsPlansAndExternalMemoryBetweenThreads) {
  std::vector<float> memory(1000, 1);
  const Tensor external = from_blob(memory.data(), {1000});
  for (int round = 0; round < 30; ++round) {
    const Tensor pending = cumsum(external * round, 0);
    const Tensor kept = pending.index({pending > 0});
    on_threads(6, [&](int thread) {
      const Tensor own = pending + external;
      own[thread].fill_(0);
      EXPECT_EQ(own[999].item<int>(), (1000 * round) + 1);
      EXPECT_EQ(kept.size(0), round > 0 ? 1000 : 0);
    });
  }
}

TEST(Housekeeping, MayRunBesideCalls) {
  std::atomic<bool> done{false};
  const std::jthread keeper([&] {
    while (!done) {
      const Profiler profiler;
      release_memory();
      EXPECT_FALSE(to_prometheus(report()).empty());
      EXPECT_FALSE(profiler.table().empty());
    }
  });
  on_threads(3, [](int thread) {
    for (int i = 0; i < 100; ++i)
      EXPECT_EQ(sum(ones({100 + thread}) * i).item<int>(), (100 + thread) * i);
  });
  done = true;
}

}  // namespace
}  // namespace lt::test
