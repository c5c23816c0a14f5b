#include "kernels/linalg/lapack.h"

#include <dlfcn.h>
#include <lt/error.h>

#include <cmath>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <string>
#include <tuple>
#include <type_traits>

#include "ir/ensure.h"
#include "ir/environment.h"
#include "kernels/linalg/open_lapack.h"

namespace lt::kernels {
namespace {

/// OpenBLAS has buffers for 128 callers, and ends the process if it runs out of spares.
constexpr int kMostCallers = 64;

class Library {
 public:
  Library()
      : sets_threads_(ir::environment_number("LT_SET_BLAS_THREADS", 0, 1) != 0),
        handle_(open_lapack()),
        routines_(load<float>("s"), load<double>("d")) {
    find(get_threads_, "openblas_get_num_threads");
    find(set_threads_, "openblas_set_num_threads");
    sets_threads_ = sets_threads_ && get_threads_ != nullptr && set_threads_ != nullptr;
    // A build without threads of its own may have no locks either.
    int (*get_parallel)() = nullptr;
    if (find(get_parallel, "openblas_get_parallel") && get_parallel() == 0) most_callers_ = 1;
  }

  template <class T>
  const Routines<T>& routines() const {
    return std::get<Routines<T>>(routines_);
  }

  void enter() {
    std::unique_lock lock(mutex_);
    vacancy_.wait(lock, [&] { return callers_ < most_callers_; });
    if (sets_threads_) {
      if (callers_ == 0) hosts_threads_ = get_threads_();
      set_threads_(1);  // By every caller, as an OpenMP build keeps the number per thread.
    }
    ++callers_;
  }

  void leave() {
    const std::scoped_lock lock(mutex_);
    if (--callers_ == 0 && sets_threads_) set_threads_(hosts_threads_);
    vacancy_.notify_one();
  }

 private:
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

  bool sets_threads_;
  void* handle_;
  std::tuple<Routines<float>, Routines<double>> routines_;
  int (*get_threads_)() = nullptr;
  void (*set_threads_)(int) = nullptr;
  int most_callers_ = kMostCallers;

  std::mutex mutex_;
  std::condition_variable vacancy_;
  int callers_ = 0;
  int hosts_threads_ = 1;
};

Library& library() {
  static Library& instance = *new Library();  // Never destroyed: the host's statics may use it.
  return instance;
}

}  // namespace

Lapack::Lapack() { library().enter(); }

Lapack::~Lapack() { library().leave(); }  // NOLINT(bugprone-exception-escape): it is loaded.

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
  ir::ensure(info >= 0, "LAPACK has refused an argument");
  if (info > 0) throw Error(ErrorKind::value, "LAPACK's iteration did not converge");
}

}  // namespace lt::kernels
