#pragma once

// The system's LAPACKE. It is loaded when it is first needed, since OpenBLAS takes time and address
// space that a program which does no linear algebra should not pay for.

#include <cstdint>

#include "kernels/foreign_call.h"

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

/// One thread's turn at LAPACK. While there is any, OpenBLAS is held to one thread: its own would
/// compete with ours, and change the bits of results.
class Lapack {
 public:
  /// Throws if the library is not installed, or there is no room for its buffers.
  Lapack();
  Lapack(const Lapack&) = delete;
  Lapack& operator=(const Lapack&) = delete;
  ~Lapack();

  template <class T>
  const Routines<T>& routines() const;

 private:
  ForeignCall call_;
  int hosts_openmp_threads_ = 1;
};

/// A count of elements for LAPACK, whose integers have 32 bits. Throws if it does not fit.
int lapack_count(double count);

/// Throws unless a routine that cannot fail on finite input has succeeded.
void expect_success(int info);

}  // namespace lt::kernels
