// The threads are the loop's, and Eigen would otherwise want OpenMP's header for its own.
#define EIGEN_DONT_PARALLELIZE

#include <Eigen/SVD>
#include <stdexcept>

#include "svd.h"

namespace bench {
namespace {

template <int Size>
void fixed_size_svd(const SvdBatch& batch, int threads) {
  using Matrix = Eigen::Matrix<float, Size, Size>;
#pragma omp parallel for num_threads(threads) schedule(static)
  for (std::int64_t i = 0; i < batch.count; ++i) {
    const std::int64_t start = i * Size * Size;
    // A square matrix needs no preconditioner, and its thin factors are its full ones.
    const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> svd(
        Matrix::Map(batch.x + start), Eigen::ComputeFullU | Eigen::ComputeFullV);
    Matrix::Map(batch.u + start) = svd.matrixV().transpose();
    Eigen::Vector<float, Size>::Map(batch.s + i * Size) = svd.singularValues();
    Matrix::Map(batch.vh + start) = svd.matrixU();
  }
}

}  // namespace

void eigen_svd(const SvdBatch& batch, int threads) {
  switch (batch.size) {
    case 3: return fixed_size_svd<3>(batch, threads);
    case 9: return fixed_size_svd<9>(batch, threads);
    case 32: return fixed_size_svd<32>(batch, threads);
    default: throw std::runtime_error("no Eigen loop has the size " + std::to_string(batch.size));
  }
}

std::string eigen_version() {
  return "JacobiSVD of Eigen " + std::to_string(EIGEN_WORLD_VERSION) + '.' +
         std::to_string(EIGEN_MAJOR_VERSION) + '.' + std::to_string(EIGEN_MINOR_VERSION) + ", " +
         Eigen::SimdInstructionSetsInUse();
}

}  // namespace bench
