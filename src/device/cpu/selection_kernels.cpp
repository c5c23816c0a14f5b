// The CPU's rows for ir/primitives/selection.h, and for `scatter`.

#include <algorithm>
#include <array>

#include "device/cpu/kernel_table.h"
#include "ir/primitives/indexing.h"
#include "ir/primitives/selection.h"
#include "kernels/rows/rows.h"
#include "kernels/scatter/scatter.h"
#include "kernels/select/select.h"

namespace lt::device {
namespace {

using Integer = std::int64_t;

void scatter(const LargeLaunch& launch) {
  const kernels::Dense starts = launch.operand(0).dense();
  const kernels::Dense source = launch.operand(1).dense();
  if (starts.size == 0) return;
  kernels::scatter(launch.kernel->dtype, launch.attributes<ir::Scatter>().combine,
                   {starts.as<Integer>(), source.size / starts.size}, source.data, launch.result(),
                   launch.threads);
}

double scatter_bytes(const LargestLaunch& launch) {
  const ir::Kernel& kernel = *launch.kernel;
  return accumulates_wider(kernel.dtype, kernel.attributes.as<ir::Scatter>().combine)
             ? kernels::scatter_working_bytes(launch.elements(1))
             : 0;
}

void cumulative(const LargeLaunch& launch) {
  const Operand x = launch.operand(0);
  kernels::scan({x.strided(), x.sizes()}, launch.attributes<ir::Cumulative>().multiply,
                launch.result(), launch.threads, launch.epilogue);
}

void running_extreme(const LargeLaunch& launch) {
  const Operand x = launch.operand(0);
  kernels::running_extreme({x.strided(), x.sizes()},
                           launch.attributes<ir::RunningExtreme>().maximum,
                           launch.result<Integer>(), launch.threads);
}

void running_logsumexp(const LargeLaunch& launch) {
  const Operand x = launch.operand(0);
  kernels::running_logsumexp({x.strided(), x.sizes()}, launch.result(), launch.threads);
}

void argsort(const LargeLaunch& launch) {
  const auto& [count, descending] = launch.attributes<ir::Argsort>();
  const Operand x = launch.operand(0);
  kernels::argsort({x.strided(), x.sizes()}, launch.number(count), descending,
                   launch.result<Integer>(), launch.threads);
}

double argsort_bytes(const LargestLaunch& launch) {
  return kernels::argsort_working_bytes(
      std::min(launch.elements(0), launch.elements(0, 1) * launch.threads));
}

void search(const LargeLaunch& launch) {
  const Operand values = launch.operand(1);
  kernels::search(launch.operand(0).dense(), values.dense(), values.size(1),
                  launch.attributes<ir::Search>().right, launch.result<Integer>(), launch.threads);
}

void count(const LargeLaunch& launch) {
  *launch.result<Integer>() = kernels::count_true(launch.operand(0).dense(), launch.threads);
}

void nonzero(const LargeLaunch& launch) {
  const auto& [rows, padding] = launch.attributes<ir::Nonzero>();
  const Operand mask = launch.operand(0);
  kernels::nonzero(mask.dense(), mask.sizes(), launch.number(rows), launch.number(padding.bits),
                   launch.result<Integer>(), launch.threads);
}

void histogram(const LargeLaunch& launch) {
  kernels::histogram(launch.operand(0).dense(), 0,
                     {launch.result<Integer>(), static_cast<std::size_t>(launch.result_size(0))},
                     launch.threads);
}

void unique(const LargeLaunch& launch) {
  using Which = ir::UniqueResult;
  kernels::unique(launch.operand(0).dense(),
                  {launch.result<Integer>(Which::count), launch.result(Which::values),
                   launch.result<Integer>(Which::counts), launch.result<Integer>(Which::inverse)},
                  launch.threads);
}

void suppress(const LargeLaunch& launch) {
  kernels::suppress(launch.operand(0).dense(),
                    launch.real(launch.attributes<ir::Suppress>().threshold),
                    launch.result<bool>());
}

/// For a kernel whose memory follows the size of its first operand.
template <double (*Bytes)(double)>
double by_size(const LargestLaunch& launch) {
  return Bytes(launch.elements(0));
}

constexpr std::array kEntries = {
    KernelEntry{&prim::scatter, scatter, scatter_bytes},
    KernelEntry{.primitive = &prim::cumulative, .run = cumulative, .takes_epilogue = true},
    KernelEntry{&prim::running_extreme, running_extreme},
    KernelEntry{&prim::running_logsumexp, running_logsumexp},
    KernelEntry{&prim::argsort, argsort, argsort_bytes},
    KernelEntry{&prim::search, search},
    KernelEntry{&prim::count, count},
    KernelEntry{&prim::nonzero, nonzero},
    KernelEntry{&prim::histogram, histogram, by_size<kernels::histogram_working_bytes>},
    KernelEntry{&prim::unique, unique, by_size<kernels::unique_working_bytes>},
    KernelEntry{&prim::suppress, suppress, by_size<kernels::suppress_working_bytes>},
};

}  // namespace

std::span<const KernelEntry> selection_kernels() { return kEntries; }

}  // namespace lt::device
