#include "device/cpu/large_kernels.h"

#include <algorithm>

#include "device/cpu/weights.h"
#include "ir/ensure.h"
#include "kernels/attention/attention.h"
#include "kernels/convolution/convolution.h"
#include "kernels/convolution/winograd.h"
#include "kernels/linalg/linalg.h"
#include "kernels/matmul/matmul.h"
#include "kernels/rows/rows.h"
#include "kernels/scatter.h"
#include "kernels/select/select.h"

namespace lt::device {
namespace {

using ir::Op;

void attention(const LargeLaunch& launch) {
  const std::size_t operands = launch.kernel->operands.size();
  const Operand query = launch.operand(0);
  const Operand key = launch.operand(1);
  const Operand value = launch.operand(2);
  const Operand last = launch.operand(operands - 1);
  kernels::attention(
      {.dtype = launch.kernel->dtype,
       .batch = query.size(4),
       .heads = query.size(3),
       .queries = query.size(2),
       .keys = key.size(2),
       .width = query.size(1),
       .value_width = value.size(1),
       .key_heads = key.size(3),
       .query = query.strided(),
       .key = key.strided(),
       .value = value.strided(),
       .mask = operands == 4 ? last.strided() : kernels::Strided{},
       .causal = launch.kernel->option != 0,

       .scale = launch.kernel->dtype == f64
                    ? launch.real_value()
                    : std::bit_cast<float>(static_cast<std::uint32_t>(launch.value())),
       .out = launch.result(),
       .lead = launch.kernel->option == 2 ? key.size(2) - query.size(2) : 0},
      launch.threads);
}

/// Its filters are transformed once and kept, which only pays for frozen ones.
bool may_use_winograd(const ir::Kernel& convolution) {
  return convolution.precision >= Precision::relaxed && is_frozen(convolution.operands[1], 4);
}

void convolution(const LargeLaunch& launch) {
  const ir::Kernel& kernel = *launch.kernel;
  const Operand input = launch.operand(0);
  const Operand weight = launch.operand(1);
  const auto pair = [&](const std::vector<lt_number>& numbers, std::size_t first) {
    return kernels::Convolution::Pair{launch.number(numbers[first]),
                                      launch.number(numbers[first + 1])};
  };
  const kernels::Convolution problem{.dtype = kernel.dtype,
                                     .batch = input.size(4),
                                     .in_channels = input.size(3),
                                     .out_channels = weight.size(4),
                                     .groups = launch.value(),
                                     .in_size = {input.size(2), input.size(1)},
                                     .out_size = pair(kernel.result_sizes, 2),
                                     .kernel = {weight.size(2), weight.size(1)},
                                     .stride = pair(kernel.strides, 0),
                                     .padding = pair(kernel.strides, 2),
                                     .dilation = pair(kernel.strides, 4),
                                     .input = input.strided(),
                                     .weight = weight.strided(),
                                     .out = launch.result()};
  const ir::KernelOperand& filters = kernel.operands[1];
  const int tile = may_use_winograd(kernel) ? kernels::winograd_tile(problem) : 0;
  if (tile != 0 && problem.batch != 0) {
    const auto strides = problem.weight.strides;
    const auto transform = [&] { return kernels::winograd_filters(problem, tile, launch.threads); };
    // No matrix has a negative size.
    const HostBuffer::MatrixKey key = {weight.key()[0],     -problem.out_channels,
                                       problem.in_channels, tile,
                                       strides[0],          strides[1],
                                       strides[2],          strides[3]};
    if (kernels::winograd(problem, tile,
                          *on_host(*launch.bindings[filters.buffer].buffer).packed(key, transform),
                          launch.threads))
      return;
  }
  kernels::convolution(problem, launch.threads);
}

}  // namespace

void run_large(const LargeLaunch& launch) {
  using Integer = std::int64_t;
  const ir::Kernel& kernel = *launch.kernel;
  const Operand x = launch.operand(0);
  const bool flag = kernel.option != 0;
  const int threads = launch.threads;
  switch (kernel.large.value_or(Op::parameter)) {
    case Op::attention: return attention(launch);
    case Op::convolution: return convolution(launch);
    case Op::scatter:
      return kernels::scatter(kernel.dtype, static_cast<ir::Combine>(kernel.option),
                              x.dense().as<Integer>(), launch.operand(1).dense().data,
                              launch.result());
    case Op::scan:
      return kernels::scan({x.strided(), x.sizes()}, /*multiply=*/flag, launch.result(), threads);
    case Op::argsort:
      return kernels::argsort({x.strided(), x.sizes()}, launch.number(kernel.result_sizes.back()),
                              /*descending=*/flag, launch.result<Integer>(), threads);
    case Op::search:
      return kernels::search(x.dense(), launch.operand(1).dense(), launch.operand(1).size(1),
                             /*right=*/flag, launch.result<Integer>(), threads);
    case Op::count: *launch.result<Integer>() = kernels::count_true(x.dense(), threads); return;
    case Op::nonzero:
      return kernels::nonzero(x.dense(), x.sizes(), launch.result_size(0), launch.value(),
                              launch.result<Integer>(), threads);
    case Op::histogram:
      return kernels::histogram(
          x.dense(), 0, {launch.result<Integer>(), static_cast<std::size_t>(launch.result_size(0))},
          threads);
    case Op::unique:
      return kernels::unique(
          x.dense(),
          {launch.result<Integer>(ir::UniqueResult::count), launch.result(ir::UniqueResult::values),
           launch.result<Integer>(ir::UniqueResult::counts),
           launch.result<Integer>(ir::UniqueResult::inverse)},
          threads);
    case Op::suppress:
      return kernels::suppress(x.dense(), launch.real_value(), launch.result<bool>());
    default: ir::ensure(false, "the CPU has no kernel for a primitive");
  }
}

double large_working_bytes(const ir::Kernel& kernel, std::span<const std::int64_t> arguments,
                           int threads) {
  // The product of an operand's last sizes.
  const auto elements = [&](std::size_t operand, std::size_t dimensions = max_rank) {
    const std::span sizes(kernel.operands[operand].sizes);
    double count = 1;
    for (const lt_number& size : sizes.last(std::min(dimensions, sizes.size())))
      count *= static_cast<double>(std::max<std::int64_t>(ir::resolve(size, arguments), 1));
    return count;
  };
  if (is_linalg(kernel.large.value_or(Op::parameter))) {
    const double columns = elements(0, 1);
    const double rows = elements(0, 2) / columns;
    const bool square_factor =
        kernel.option == 1 && (kernel.large == Op::svd || kernel.large == Op::qr);
    const double other = square_factor ? std::max(rows, columns) * std::max(rows, columns)
                                       : elements(kernel.operands.size() - 1, 2);
    return kernels::linalg_working_bytes(rows, columns, other) *
           std::min<double>(threads, elements(0) / elements(0, 2));
  }
  switch (kernel.large.value_or(Op::parameter)) {
    case Op::matmul: return kernels::packed_bytes(kernel.dtype, elements(0, 1), elements(1, 1));
    case Op::convolution: {
      // A copy of the weight and a 1x1 kernel's matmul, or else Winograd's bands.
      const auto result = [&](int axis) {
        return static_cast<double>(ir::resolve(kernel.result_sizes[axis], arguments));
      };
      const double bands =
          kernels::winograd_working_bytes(std::max(result(1), elements(1, 3) / elements(1, 2)),
                                          result(2), result(3)) *
          threads;
      return std::max((elements(1) * static_cast<double>(size_of(kernel.dtype))) +
                          kernels::packed_bytes(kernel.dtype, elements(1, 3), elements(0, 2)),
                      may_use_winograd(kernel) && elements(1, 2) == 9 ? bands : 0);
    }
    case Op::argsort:
      return kernels::argsort_working_bytes(std::min(elements(0), elements(0, 1) * threads));
    case Op::scatter:
      return accumulates_wider(kernel.dtype, static_cast<ir::Combine>(kernel.option))
                 ? kernels::scatter_working_bytes(elements(0))
                 : 0;
    case Op::histogram: return kernels::histogram_working_bytes(elements(0));
    case Op::unique: return kernels::unique_working_bytes(elements(0));
    case Op::suppress: return kernels::suppress_working_bytes(elements(0));
    default: return 0;
  }
}

}  // namespace lt::device
