#include "device/cpu/linalg_kernels.h"

#include "kernels/linalg/linalg.h"

namespace lt::device {

lt_status run_linalg(const LargeLaunch& launch) {
  using ir::Op;
  const Operand first = launch.operand(0);
  const Operand last = launch.operand(launch.kernel->operands.size() - 1);
  const kernels::Matrices x(first.strided(), first.sizes());
  const kernels::Matrices y(last.strided(), last.sizes());
  const kernels::Method method = kernels::method_for(x.dtype, x.rows, x.columns);
  const bool flag = (launch.kernel->option & 1) != 0;
  const int threads = launch.threads;
  std::optional<std::int64_t> failed;
  switch (launch.kernel->large.value_or(Op::parameter)) {
    case Op::svd:
      kernels::svd({x, /*full=*/flag, launch.result(0), launch.result(1), launch.result(2)}, method,
                   threads);
      break;
    case Op::eigh: kernels::eigh({x, launch.result(0), launch.result(1)}, method, threads); break;
    case Op::qr:
      kernels::qr(x, /*complete=*/flag, launch.result(0), launch.result(1), threads);
      break;
    case Op::determinant:
      kernels::determinant(x, launch.result(0), launch.result(1), launch.result(2), threads);
      break;
    case Op::solve_triangular:
      kernels::solve_triangular(x, y, /*upper=*/flag, /*unit=*/launch.kernel->option >= 2,
                                launch.result(0), threads);
      break;
    case Op::cholesky:
      failed = kernels::cholesky(x, launch.result(0), launch.result<std::int32_t>(1), threads);
      break;
    default:
      failed = kernels::solve(x, y, launch.result(0), launch.result<std::int32_t>(1), threads);
  }
  return failed && flag ? lt_status{0, *failed} : lt_status{LT_NONE, 0};
}

}  // namespace lt::device
