// lt leaves its host's process alone, also at that process's limits and as it exits.

#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/fresh_process.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

std::int64_t thread_count() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
}

/// Large enough for threads, and for LAPACK.
void expect_right_answers() {
  EXPECT_EQ(matmul(ones({300, 300}), ones({300, 300})).amin().item<int>(), 300);
  EXPECT_EQ(linalg::det(eye(200).expand({4, 200, 200})).sum().item<int>(), 4);
}

void limit_address_space(std::int64_t spare_bytes) {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit{static_cast<rlim_t>((pages * getpagesize()) + spare_bytes), RLIM_INFINITY};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

TEST(Process, LapackStartsNoThreadsAndLeavesTheEnvironment) {
  with_variable("OPENBLAS_NUM_THREADS", "2", [] {
    set_num_threads(1);
    const std::int64_t before = thread_count();
    expect_right_answers();
    EXPECT_EQ(thread_count(), before);
    EXPECT_STREQ(std::getenv("OPENBLAS_NUM_THREADS"), "2");
  });
}

TEST(Process, AnOpenMpBuildOfOpenBlasLeavesTheHostsThreadCount) {
  if (!std::filesystem::exists(LT_OPENMP_BLAS)) GTEST_SKIP() << "there is no " << LT_OPENMP_BLAS;
  with_variable("LT_NUM_THREADS", "1", [] {
    // Loaded first, it is the one that LAPACKE gets.
    void* blas = dlopen(LT_OPENMP_BLAS, RTLD_NOW);
    ASSERT_NE(blas, nullptr);
    reinterpret_cast<void (*)(int)>(dlsym(blas, "omp_set_num_threads"))(5);
    const std::int64_t before = thread_count();
    expect_right_answers();
    EXPECT_EQ(thread_count(), before);
    EXPECT_EQ(reinterpret_cast<int (*)()>(dlsym(blas, "omp_get_max_threads"))(), 5);
  });
}

TEST(Process, WorksAloneIfItMayStartNoThread) {
  with_variable("LT_NUM_THREADS", "2", [] {
    constexpr uid_t kNobody = 65534;
    if (getuid() == 0) {
      ASSERT_EQ(setuid(kNobody), 0);  // The limit does not hold for root.
    }
    const rlimit one{1, 1};
    ASSERT_EQ(setrlimit(RLIMIT_NPROC, &one), 0);
    expect_right_answers();
    _exit(testing::Test::HasFailure() ? 1 : 0);  // A leak checker would need a thread.
  });
}

TEST(Process, LapackThrowsWithoutAddressSpaceAndSharesOneBufferWithLittle) {
  with_variable("LT_NUM_THREADS", "2", [] {
    eval(matmul(ones({300, 300}), ones({300, 300})));
    limit_address_space(120 << 20);
    EXPECT_THAT(error_from(ErrorKind::memory, [] { eval(linalg::qr(eye(300)).q); }),
                testing::HasSubstr("address space"));
    limit_address_space(400 << 20);
    eval(linalg::det(eye(2)));
    limit_address_space(40 << 20);
    expect_right_answers();
  });
}

TEST(Process, SignalsThatTheHostBlocksLaterDoNotGoToAWorker) {
  with_variable("LT_NUM_THREADS", "2", [] {
    expect_right_answers();
    sigset_t terminate;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &terminate, nullptr);
    kill(getpid(), SIGTERM);
    int taken = 0;
    EXPECT_EQ(sigwait(&terminate, &taken), 0);
  });
}

/// Leaves `work` running in a loop. A stream that is slow to flush then keeps the process alive
/// after every destructor has run.
void leave_running(const std::function<void()>& work) {
  static std::atomic<bool> running = false;
  std::thread([work] {
    for (;; running = true) work();
  }).detach();
  while (!running) std::this_thread::yield();
  cookie_io_functions_t slow{};
  slow.write = [](void* /*cookie*/, const char* /*text*/, std::size_t size) {
    usleep(100'000);
    return static_cast<ssize_t>(size);
  };
  std::fputs("bye", fopencookie(nullptr, "w", slow));
}

TEST(Process, MayExitBesideARunningKernel) {
  Random random(1);
  const std::vector<std::function<Tensor(const Tensor&)>> kernels = {
      [](const Tensor& x) { return exp(x); }, [](const Tensor& x) { return matmul(x, x); },
      [](const Tensor& x) { return linalg::svdvals(x); }};
  for (const auto& kernel : kernels) {
    with_variable("LT_NUM_THREADS", "2", [&] {
      leave_running([kernel, x = random_tensor(random, {4, 200, 200})] { eval(kernel(x)); });
    });
  }
}

}  // namespace
}  // namespace lt::test
