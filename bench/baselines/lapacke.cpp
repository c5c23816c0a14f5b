#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "svd.h"

namespace bench {
namespace {

/// Through the `_work` form in column-major order, which neither allocates, transposes nor looks
/// for NaN.
class Solver {
 public:
  bool solve(const SvdBatch& batch, std::int64_t i) {
    if (size_ != batch.size) resize(batch.size);
    const std::int64_t start = i * size_ * size_;
    std::copy_n(batch.x + start, copy_.size(), copy_.begin());
    return sgesdd(batch.u + start, batch.s + i * size_, batch.vh + start, work_.data(),
                  static_cast<lapack_int>(work_.size())) == 0;
  }

 private:
  void resize(int size) {
    size_ = size;
    copy_.resize(size * size);
    integer_work_.resize(8 * size);
    float best_length = 0;
    sgesdd(nullptr, nullptr, nullptr, &best_length, -1);
    work_.resize(static_cast<std::size_t>(best_length));
  }

  lapack_int sgesdd(float* u, float* s, float* vh, float* work, lapack_int length) {
    return LAPACKE_sgesdd_work(LAPACK_COL_MAJOR, 'S', size_, size_, copy_.data(), size_, s, vh,
                               size_, u, size_, work, length, integer_work_.data());
  }

  int size_ = 0;
  std::vector<float> copy_;  ///< `sgesdd` destroys its input.
  std::vector<float> work_;
  std::vector<lapack_int> integer_work_;
};

}  // namespace

void lapacke_svd(const SvdBatch& batch, int threads) {
  if (openblas_get_num_threads() != 1) throw std::runtime_error("OPENBLAS_NUM_THREADS must be 1");
  int failures = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(+ : failures)
  for (std::int64_t i = 0; i < batch.count; ++i) {
    thread_local Solver solver;
    if (!solver.solve(batch, i)) ++failures;
  }
  if (failures != 0) throw std::runtime_error("sgesdd failed");
}

std::string lapacke_version() { return std::string("sgesdd of ") + openblas_get_config(); }

}  // namespace bench
