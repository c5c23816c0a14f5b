// The CPU's rows for ir/primitives/linalg.h and fourier.h.

#include <algorithm>
#include <array>

#include "device/cpu/kernel_table.h"
#include "ir/primitives/fourier.h"
#include "ir/primitives/linalg.h"
#include "kernels/fourier/fourier.h"
#include "kernels/linalg/linalg.h"

namespace lt::device {
namespace {

/// The operands of a launch as batches of matrices. With one operand, both are that.
struct System {
  explicit System(const LargeLaunch& launch)
      : first(launch.operand(0)),
        last(launch.operand(launch.kernel->operands.size() - 1)),
        x(first.strided(), first.sizes()),
        y(last.strided(), last.sizes()) {}

  kernels::Method method() const { return kernels::method_for(x.dtype, x.rows, x.columns); }

  Operand first, last;
  kernels::Matrices x, y;
};

void svd(const LargeLaunch& launch) {
  const System in(launch);
  kernels::svd({in.x, launch.attributes<ir::Factorization>().square_factors, launch.result(0),
                launch.result(1), launch.result(2)},
               in.method(), launch.threads);
}

void eigh(const LargeLaunch& launch) {
  const System in(launch);
  kernels::eigh({in.x, launch.result(0), launch.result(1)}, in.method(), launch.threads);
}

void qr(const LargeLaunch& launch) {
  kernels::qr(System(launch).x, launch.attributes<ir::Factorization>().square_factors,
              launch.result(0), launch.result(1), launch.threads);
}

void determinant(const LargeLaunch& launch) {
  kernels::determinant(System(launch).x, launch.result(0), launch.result(1), launch.result(2),
                       launch.threads);
}

void solve_triangular(const LargeLaunch& launch) {
  const auto& [upper, unit_diagonal] = launch.attributes<ir::Triangular>();
  const System in(launch);
  kernels::solve_triangular(in.x, in.y, upper, unit_diagonal, launch.result(0), launch.threads);
}

void report(const LargeLaunch& launch, std::optional<std::int64_t> failed_matrix) {
  if (launch.attributes<ir::Solver>().check_info) *launch.failure = failed_matrix;
}

void cholesky(const LargeLaunch& launch) {
  report(launch, kernels::cholesky(System(launch).x, launch.result(0),
                                   launch.result<std::int32_t>(1), launch.threads));
}

void solve(const LargeLaunch& launch) {
  const System in(launch);
  report(launch, kernels::solve(in.x, in.y, launch.result(0), launch.result<std::int32_t>(1),
                                launch.threads));
}

/// `other` is as for `kernels::linalg_working_bytes`.
double bytes_with(const LargestLaunch& launch, double other) {
  const double columns = launch.elements(0, 1);
  const double matrices = launch.elements(0) / launch.elements(0, 2);
  return kernels::linalg_working_bytes(launch.elements(0, 2) / columns, columns, other) *
         std::min<double>(launch.threads, matrices);
}

double plain_bytes(const LargestLaunch& launch) {
  return bytes_with(launch, launch.elements(launch.kernel->operands.size() - 1, 2));
}

double factorization_bytes(const LargestLaunch& launch) {
  if (!launch.kernel->attributes.as<ir::Factorization>().square_factors) return plain_bytes(launch);
  const double columns = launch.elements(0, 1);
  const double side = std::max(launch.elements(0, 2) / columns, columns);
  return bytes_with(launch, side * side);
}

void fourier(const LargeLaunch& launch) {
  const Operand x = launch.operand(0);
  kernels::fourier(x.dense(), x.size(2), launch.attributes<ir::Fourier>().inverse, launch.result(),
                   launch.threads);
}

double fourier_bytes(const LargestLaunch& launch) {
  return launch.threads * kernels::fourier_working_bytes(launch.elements(0, 2) / 2);
}

constexpr std::array kEntries = {
    KernelEntry{&prim::fourier, fourier, fourier_bytes},
    KernelEntry{&prim::svd, svd, factorization_bytes},
    KernelEntry{&prim::eigh, eigh, plain_bytes},
    KernelEntry{&prim::qr, qr, factorization_bytes},
    KernelEntry{&prim::determinant, determinant, plain_bytes},
    KernelEntry{&prim::solve_triangular, solve_triangular, plain_bytes},
    KernelEntry{&prim::cholesky, cholesky, plain_bytes},
    KernelEntry{&prim::solve, solve, plain_bytes},
};

}  // namespace

std::span<const KernelEntry> linalg_kernels() { return kEntries; }

}  // namespace lt::device
