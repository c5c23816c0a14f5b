#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support/tensors.h"

namespace lt::test {
namespace {

/// Whether `check` holds in a forked child. The alarm turns a hang into a failure.
bool holds_in_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

bool fails_with(const std::string& words, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

/// Wide enough for threads, and for LAPACK.
bool computes(int size) {
  const Tensor x = ones({size, size});
  return sum(matmul(x, x)).item<int>() == size * size * size &&
         linalg::svdvals(eye(size))[0].item<int>() == 1;
}

TEST(Fork, LeavesAChildThatComputesWhileOtherThreadsWereBusy) {
  ASSERT_TRUE(computes(100));
  std::vector<std::jthread> busy;
  busy.reserve(2);
  for (int i = 0; i < 2; ++i) {
    busy.emplace_back([](const std::stop_token& stop) {
      for (int n = 0; !stop.stop_requested(); ++n) eval(exp(ones({n % 50})));
    });
  }
  for (int i = 0; i < 20; ++i) {
    EXPECT_TRUE(holds_in_child([] {
      // On a machine so busy that a thread stalls for a second, an error is right too.
      return fails_with("was forked", [] { ones({1}); }) || computes(100);
    }));
  }
  busy.clear();
  EXPECT_TRUE(holds_in_child([] { return computes(101); }));
  EXPECT_TRUE(computes(102));
}

TEST(Fork, GivesTheChildAClearErrorIfAThreadStaysInside) {
  std::atomic<int> stage{0};
  const std::jthread stuck([&] {
    float memory = 1;
    const auto wait = [&] {
      stage = 1;
      stage.notify_all();
      stage.wait(1);
    };
    // The evaluation drops the last reference to the memory.
    const Tensor y = from_blob(&memory, {1}, {.release = wait, .frozen = true}) + 1;
    eval(y);
  });
  stage.wait(0);
  EXPECT_TRUE(holds_in_child(
      [] { return fails_with("was forked while another thread", [] { ones({1}); }); }));
  stage = 2;
  stage.notify_all();
  EXPECT_TRUE(computes(3));
}

TEST(Fork, KeepsTheChildAwayFromDevices) {
  const Tensor there = ones({2}).to(load_driver(LT_SAMPLE_DRIVER).at(0));
  eval(there);
  EXPECT_TRUE(holds_in_child(
      [&] { return fails_with("only the CPU", [&] { values(there); }) && computes(4); }));
  EXPECT_EQ(sum(there).item<int>(), 2);
}

}  // namespace
}  // namespace lt::test
