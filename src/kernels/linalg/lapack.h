#pragma once

// The system's LAPACKE. It is loaded when it is first needed, since OpenBLAS takes time and address
// space that a program which does no linear algebra should not pay for.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>

#include "base/function_ref.h"

namespace lt::kernels {

/// LAPACKE's `_work` routines, which neither allocate nor look for NaN, and one of CBLAS.
template <class T>
struct Routines {
  int (*gesdd)(int layout, char job, int m, int n, T* a, int lda, T* s, T* u, int ldu, T* vt,
               int ldvt, T* work, int lwork, int* iwork);
  int (*syevd)(int layout, char job, char uplo, int n, T* a, int lda, T* w, T* work, int lwork,
               int* iwork, int liwork);
  int (*geqrf)(int layout, int m, int n, T* a, int lda, T* tau, T* work, int lwork);
  int (*orgqr)(int layout, int m, int n, int k, T* a, int lda, const T* tau, T* work, int lwork);
  int (*potrf)(int layout, char uplo, int n, T* a, int lda);
  int (*getrf)(int layout, int m, int n, T* a, int lda, int* pivots);
  int (*getrs)(int layout, char transpose, int n, int k, const T* a, int lda, const int* pivots,
               T* b, int ldb);
  void (*trsm)(int layout, int side, int uplo, int transpose, int diagonal, int m, int n, T alpha,
               const T* a, int lda, T* b, int ldb);
};

inline constexpr int kColumnMajor = 102;

/// One thread's lease on LAPACK, with the memory that its routines work in. While any lease exists,
/// OpenBLAS is limited to one thread, because its threads would compete with ours and change the
/// bits of results.
class Lapack {
 public:
  /// Throws if the library is not installed, or there is no room for its buffers.
  Lapack();

  template <class T>
  const Routines<T>& routines() const;

  /// Returns memory that lasts as long as the lease.
  template <class T>
  T* allocate(std::size_t count) const {
    return static_cast<T*>(allocate_bytes(count * sizeof(T)));
  }

  /// Calls a routine, whose pointers must all come from `allocate`, and returns its `info`.
  ///
  /// A routine cannot be interrupted. So if the caller may be asked to stop, a long routine runs on
  /// a new thread. After a stop, that thread keeps the lease and its memory until the routine ends.
  template <class Routine, class... Arguments>
  int call(Routine routine, Arguments... arguments) const {
    const auto bound = [=] {
      if constexpr (std::is_void_v<decltype(routine(arguments...))>) {
        routine(arguments...);
        return 0;
      } else {
        return routine(arguments...);
      }
    };
    return may_be_abandoned() ? run_on_new_thread(bound) : run_inline(bound);
  }

 private:
  struct Lease;

  void* allocate_bytes(std::size_t bytes) const;
  bool may_be_abandoned() const;
  static int run_inline(FunctionRef<int()> routine);
  int run_on_new_thread(const std::function<int()>& routine) const;

  std::shared_ptr<Lease> lease_;
};

/// A count of elements for LAPACK, whose integers have 32 bits. Throws if it does not fit.
int lapack_count(double count);

/// Throws unless a routine that cannot fail on finite input has succeeded.
void expect_success(int info);

}  // namespace lt::kernels
