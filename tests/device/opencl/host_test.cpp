// What an OpenCL implementation must not do to the program that it runs in.

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <limits>
#include <thread>

#include "device/opencl/imitation.h"
#include "device/opencl/support.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

volatile std::sig_atomic_t handled = 0;
void handle(int number) { handled = number; }

/// Every signal's handler, whether this thread blocks it, and the alternate stack.
std::vector<std::uintptr_t> signal_state() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::vector<std::uintptr_t> state;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    state.push_back(reinterpret_cast<std::uintptr_t>(action.sa_handler));
    state.push_back(sigismember(&blocked, number));
  }
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  state.push_back(reinterpret_cast<std::uintptr_t>(stack.ss_sp));
  return state;
}

void compute_on_device() {
  Random random(1);
  EXPECT_TRUE(agrees([](const Tensor& x) { return exp(x); }, random_tensor(random, {4}), 1e-5));
}

void check_that_signals_are_left_alone() {
  std::signal(SIGUSR1, handle);
  std::signal(SIGHUP, SIG_IGN);
  std::vector<std::uintptr_t> expected = signal_state();
  devices();
  EXPECT_EQ(signal_state(), expected);

  std::signal(SIGTERM, handle);
  expected = signal_state();
  compute_on_device();
  Random random(2);
  EXPECT_TRUE(agrees(gram, random_tensor(random, {2, 130, 140}), 1e-4));
  EXPECT_EQ(signal_state(), expected);
  std::raise(SIGUSR1);
  EXPECT_EQ(handled, SIGUSR1);
}

TEST(OpenClHost, KeepsItsSignals) { in_new_process(check_that_signals_are_left_alone); }

TEST(OpenClHost, KeepsItsSignalsWhenTheCompilerStartsLate) {
  in_new_process([] {
    setenv("POCL_SIGFPE_HANDLER", "0", 1);
    check_that_signals_are_left_alone();
  });
}

TEST(OpenClHost, KeepsAHandlerThatItInstallsDuringACompile) {
  in_new_process([] {
    imitation().while_building = [] { std::signal(SIGUSR2, handle); };
    compute_on_device();
    EXPECT_EQ(std::signal(SIGUSR2, SIG_DFL), handle);
  });
}

TEST(OpenClHost, GetsASignalThatArrivesWhileTheDeviceOpens) {
  in_new_process([] {
    std::signal(SIGUSR1, handle);
    imitation().while_building = [] { kill(getpid(), SIGUSR1); };
    devices();
    EXPECT_EQ(handled, SIGUSR1);
  });
}

TEST(OpenClHost, NeedsNoHandlerForDivisionsThatTrap) {
  in_new_process([] {
    for (const DType type : {i32, i64}) {
      const std::int64_t lowest = type == i32 ? INT32_MIN : INT64_MIN;
      const auto divide = [](const Tensor& x) {
        return div(x[0], x[1], Rounding::trunc) + fmod(x[0], x[1]);
      };
      const Tensor overflows = on_device(longs({lowest, -1}).to(type));
      EXPECT_EQ(divide(overflows).item<std::int64_t>(), lowest);
      const Tensor by_zero = on_device(longs({1, 0}).to(type));
      EXPECT_THROW(eval(divide(by_zero)), Error);
    }
  });
}

TEST(OpenClHost, KeepsItsEnvironment) {
  in_new_process([] {
    unsetenv("HWLOC_PLUGINS_PATH");
    compute_on_device();
    EXPECT_EQ(std::getenv("HWLOC_PLUGINS_PATH"), nullptr);
  });
}

TEST(OpenClHost, SurvivesALimitOnThreads) {
  in_new_process([] {
    // Root is exempt from the limit, and another user may not be able to read the driver.
    imitation().before_listing_platforms = [] {
      const rlimit one{1, 1};
      if (getuid() == 0) {
        ASSERT_EQ(setuid(65534), 0);
      }
      setrlimit(RLIMIT_NPROC, &one);
    };
    EXPECT_THAT(error_from(ErrorKind::device, [] { Device("opencl:99"); }),
                testing::HasSubstr("threads that PoCL needs"));
  });
}

/// Streams are flushed after all destructors, so one that is slow keeps other threads running.
void linger_at_exit() {
  const auto write = [](void*, const char*, std::size_t size) -> ssize_t {
    usleep(200000);
    return static_cast<ssize_t>(size);
  };
  std::fputs("bye", fopencookie(nullptr, "w", {nullptr, write, nullptr, nullptr}));
}

/// Returns once `work` has run, and runs it on and on.
void repeat_on_another_thread(const std::function<void(int)>& work) {
  auto* started = new std::latch(1);
  std::thread([=] {
    work(0);
    started->count_down();
    for (int i = 1;; ++i) work(i);
  }).detach();
  started->wait();
  linger_at_exit();
}

TEST(OpenClHost, ExitsBesideAThreadThatUsesClblast) {
  in_new_process([] {
    const Tensor x = on_device(ones({2, 130, 140}));
    repeat_on_another_thread([x](int) { eval(gram(x)); });
  });
}

TEST(OpenClHost, ExitsBesideAThreadThatCompiles) {
  in_new_process([] {
    setenv("POCL_KERNEL_CACHE", "0", 1);
    setenv("LT_OPENCL_CACHE", "0", 1);
    repeat_on_another_thread([](int round) {
      Tensor x = on_device(ones({4}));
      for (int i = 0; i <= round; ++i) x = sin(x);
      eval(x);
    });
  });
}

TEST(OpenClHost, JoinsAThreadAndReadsATensorInADestructor) {
  in_new_process([] {
    // Older than the implementation's static objects, and so destroyed after them.
    static struct Service {
      ~Service() {  // NOLINT(bugprone-exception-escape): an exception fails the test.
        worker = {};
        if (result.item<float>() != 2) std::_Exit(1);
      }
      Tensor result;
      std::jthread worker;
    } service;
    const Tensor x = on_device(ones({1}));
    eval(service.result = x + x);
    service.worker = std::jthread([x](const std::stop_token& stop) {
      while (!stop.stop_requested()) eval(x + x);
    });
  });
}

}  // namespace
}  // namespace lt::test
