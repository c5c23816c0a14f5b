#include "kernels/linalg/lapack.h"

#include <dlfcn.h>
#include <lt/error.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <future>
#include <limits>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/ensure.h"
#include "base/environment.h"
#include "kernels/linalg/open_lapack.h"
#include "kernels/system/foreign_call.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"
#include "kernels/system/start_thread.h"

namespace lt::kernels {
namespace {

/// Each caller of OpenBLAS takes a work buffer from a table of 128. `add_buffer` briefly holds
/// another for each caller, so only half as many callers are allowed.
constexpr int kMostCallers = 64;
/// A routine that works in less memory ends within milliseconds, so it needs no thread of its own.
constexpr std::size_t kLeastAbandonedBytes = 1 << 20;
constexpr auto kStopInterval = std::chrono::milliseconds(1);

/// The values of `openblas_get_parallel`.
enum class Threading : std::uint8_t { none, own_threads, openmp, not_openblas };

/// The getter and setter of a library's thread count. Either may be null.
struct ThreadCount {
  /// Sets it to 1, and returns what it was.
  int lower() const {
    const int before = get != nullptr && set != nullptr ? get() : 1;
    if (before != 1) set(1);
    return before;
  }
  void restore(int before) const {
    if (before != 1) set(before);
  }

  int (*get)() = nullptr;
  void (*set)(int) = nullptr;
};

/// Adds one to a counter for as long as it lives.
class ScopedCount {
 public:
  explicit ScopedCount(std::atomic<int>& counter) : counter_(&counter) { ++counter; }
  ScopedCount(const ScopedCount&) = delete;
  ScopedCount& operator=(const ScopedCount&) = delete;
  ~ScopedCount() { --*counter_; }

 private:
  std::atomic<int>* counter_;
};

/// The loaded LAPACK library. It admits no more concurrent callers than OpenBLAS has buffers for.
class Library {
 public:
  explicit Library(bool sets_threads)
      : handle_(open_lapack(sets_threads)), routines_(load<float>("s"), load<double>("d")) {
    int (*get_parallel)() = nullptr;
    const Threading threading = find(get_parallel, "openblas_get_parallel")
                                    ? static_cast<Threading>(get_parallel())
                                    : Threading::not_openblas;
    // A build without threads of its own may have no locks either.
    if (threading == Threading::none) most_callers_ = 1;
    if (sets_threads && threading == Threading::own_threads) {
      find(blas_threads_.get, "openblas_get_num_threads");
      find(blas_threads_.set, "openblas_set_num_threads");
    }
    if (sets_threads && threading == Threading::openmp) {
      find(openmp_threads.get, "omp_get_max_threads");
      find(openmp_threads.set, "omp_set_num_threads");
    }
    if (!find(take_buffer_, "blas_memory_alloc") || !find(free_buffer_, "blas_memory_free"))
      buffers_ = most_callers_;
  }

  template <class T>
  const Routines<T>& routines() const {
    return std::get<Routines<T>>(routines_);
  }

  void enter() {
    std::unique_lock lock(mutex_);
    if (callers_ == buffers_ && buffers_ < most_callers_) add_buffer();
    if (buffers_ == 0) throw_no_room_for_lapack();
    while (!vacancy_.wait_for(lock, kStopInterval, [&] { return callers_ < buffers_; }))
      throw_if_stopped();
    if (callers_++ == 0) hosts_threads_ = blas_threads_.lower();
  }

  void leave(bool may_restore) {
    const std::scoped_lock lock(mutex_);
    if (--callers_ == 0 && may_restore) blas_threads_.restore(hosts_threads_);
    vacancy_.notify_one();
  }

  /// An OpenMP build of OpenBLAS obeys this count, which is per thread.
  ThreadCount openmp_threads;

 private:
  /// Makes OpenBLAS map one more buffer, which it then keeps. It would retry for ever if that
  /// failed inside a routine. So buffers are mapped here, after a check of the address space, and a
  /// caller is admitted only when there is one for it.
  void add_buffer() {
    // Taking one more buffer than there are makes OpenBLAS map it. Meanwhile the callers that are
    // inside find none free, and each may have another mapped.
    if (!has_room_for_blas_buffers(callers_ + 1)) return;
    std::array<void*, kMostCallers> all{};
    const std::span held = std::span(all).first(++buffers_);
    for (void*& buffer : held) buffer = take_buffer_(0);
    for (void* buffer : held) free_buffer_(buffer);
  }

  template <class Function>
  bool find(Function*& function, const std::string& name) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name.c_str()));
    return function != nullptr;
  }

  template <class T>
  Routines<T> load(const std::string& letter) const {
    const auto need = [&](auto& function, const std::string& name) {
      if (!find(function, name)) throw_missing_lapack("there is no " + name);
    };
    const auto work = [&](const char* name) { return "LAPACKE_" + letter + name + "_work"; };
    Routines<T> all{};
    need(all.gesdd, work("gesdd"));
    need(all.syevd, work("syevd"));
    need(all.geqrf, work("geqrf"));
    need(all.orgqr, work("orgqr"));
    need(all.potrf, work("potrf"));
    need(all.getrf, work("getrf"));
    need(all.getrs, work("getrs"));
    need(all.trsm, "cblas_" + letter + "trsm");
    return all;
  }

  void* handle_;
  std::tuple<Routines<float>, Routines<double>> routines_;
  ThreadCount blas_threads_;  ///< One for the whole process.
  void* (*take_buffer_)(int) = nullptr;
  void (*free_buffer_)(void*) = nullptr;
  int most_callers_ = kMostCallers;

  std::mutex mutex_;
  std::condition_variable vacancy_;
  int callers_ = 0;
  int buffers_ = 0;
  int hosts_threads_ = 1;
};

Library& library() {
  // Never destroyed: the host's static objects may use it.
  static Library& instance = *new Library(environment_number("LT_SET_BLAS_THREADS", 0, 1) != 0);
  return instance;
}

}  // namespace

struct Lapack::Lease {
  Lease() {
    const ForeignCall call;
    call.require();
    library().enter();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the library is loaded.
  ~Lease() {
    const ForeignCall call;
    library().leave(/*may_restore=*/call.is_allowed());
  }

  std::vector<Block> blocks;
  std::size_t bytes = 0;
};

Lapack::Lapack() : lease_(std::make_shared<Lease>()) {}

void* Lapack::allocate_bytes(std::size_t bytes) const {
  lease_->bytes += bytes;
  return lease_->blocks.emplace_back(bytes).data();
}

bool Lapack::may_be_abandoned() const {
  if (lease_->bytes < kLeastAbandonedBytes) return false;
  const std::stop_token* stop = run_context().stop;
  return stop != nullptr && stop->stop_possible();
}

int Lapack::run_inline(FunctionRef<int()> routine) {
  const ForeignCall call;
  call.require();
  const int hosts_threads = library().openmp_threads.lower();
  const int info = routine();
  library().openmp_threads.restore(hosts_threads);
  return info;
}

int Lapack::run_on_new_thread(const std::function<int()>& routine) const {
  // Without a bound, callers that give up and try again would pile up routines that nobody wants.
  static std::atomic<int> running{0};
  static std::atomic<int> awaited{0};
  for (; running - awaited >= processor_count(); std::this_thread::sleep_for(kStopInterval))
    throw_if_stopped();

  const auto promise = std::make_shared<std::promise<int>>();
  std::future<int> info = promise->get_future();
  const ScopedCount waiting(awaited);
  auto work = [routine, promise, lease = lease_,
               count = std::make_shared<ScopedCount>(running)]() mutable {
    const int result = run_inline(routine);
    lease.reset();  // A caller that has waited frees the memory itself, before it returns.
    count.reset();
    promise->set_value(result);
  };
  if (!start_thread("lt lapack", std::move(work))) return run_inline(routine);
  while (info.wait_for(kStopInterval) != std::future_status::ready) throw_if_stopped();
  return info.get();
}

template <class T>
const Routines<T>& Lapack::routines() const {
  return library().routines<T>();
}
template const Routines<float>& Lapack::routines() const;
template const Routines<double>& Lapack::routines() const;

int lapack_count(double count) {
  if (count > std::numeric_limits<int>::max()) {
    throw Error(ErrorKind::bound,
                "the matrix is too large for LAPACK, whose arrays have fewer than 2^31 elements");
  }
  return static_cast<int>(std::ceil(count));
}

void expect_success(int info) {
  ensure(info >= 0, "LAPACK has refused an argument");
  if (info > 0) throw Error(ErrorKind::value, "LAPACK's iteration did not converge");
}

}  // namespace lt::kernels
