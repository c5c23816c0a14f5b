#include <algorithm>
#include <cstring>

#include "kernels/matmul/copy_block.h"
#include "kernels/matmul/matmul.h"
#include "kernels/matmul/microkernel.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

constexpr double kNanosecondsPerByte = 0.1;

}  // namespace

double packed_bytes(DType dtype, double k, double n) {
  constexpr double kWidestPanel = 128;
  return ((k * (n + std::min(n, kWidestPanel))) + kWidestPanel) *
         static_cast<double>(size_of(dtype));
}

PackedMatrix pack_matrix(DType dtype, const Strided& b, std::int64_t k, std::int64_t n,
                         int threads) {
  const Microkernel& kernel = microkernel_for_packed(dtype, b.dtype, n);
  // Rows narrower than a vector are not padded: the spare lanes read the next rows, unused.
  const std::int64_t width =
      n < kernel.lanes ? n : std::min(kernel.panel_columns, kernel.whole_vectors(n));
  const std::int64_t panels = divide_up(n, kernel.panel_columns);
  const std::size_t row_bytes = width * size_of(b.dtype);
  const std::size_t bytes = panels * k * row_bytes;
  const std::size_t overread = kernel.panel_columns * size_of(b.dtype);
  PackedMatrix packed{Block(bytes + overread), b.dtype, width, &kernel};
  std::memset(packed.panels.data() + bytes, 0, overread);

  parallel_for(packed.panels.unfaulted_parts(), threads,
               [&](std::int64_t part) { packed.panels.fault_in(part); });

  // A task reads long runs of the source, whichever way those lie.
  const MatrixView source{b.data, b.dtype, b.strides[b.strides.size() - 2], b.strides.back()};
  const bool by_rows = source.column_stride < source.row_stride;
  const std::int64_t task_rows = by_rows ? 32 : 2048;
  const std::int64_t task_panels = by_rows ? 32 : 1;
  const std::int64_t row_groups = divide_up(k, task_rows);
  const auto pack_part = [&](std::int64_t task) {
    const std::int64_t row = task % row_groups * task_rows;
    const std::int64_t first = task / row_groups * task_panels;
    for (std::int64_t panel = first; panel < std::min(panels, first + task_panels); ++panel) {
      const std::int64_t column = panel * width;
      copy_block(source.from(row, column), std::min(task_rows, k - row),
                 std::min(width, n - column),
                 {packed.panels.data() + (panel * k + row) * row_bytes, b.dtype, width, width});
    }
  };
  parallel_for(row_groups * divide_up(panels, task_panels),
               threads_worth_using(bytes * kNanosecondsPerByte, threads), pack_part);
  return packed;
}

void unpack_matrix(const PackedMatrix& packed, std::int64_t k, std::int64_t n, bool transposed,
                   std::byte* out) {
  const std::size_t size = size_of(packed.dtype);
  for (std::int64_t column = 0; column < n; column += packed.panel_columns) {
    const MatrixView panel{packed.panels.data() + (column * k * size), packed.dtype,
                           packed.panel_columns, 1};
    const std::int64_t width = std::min(packed.panel_columns, n - column);
    if (transposed) {
      copy_block(panel.transposed(), width, k, {out + (column * k * size), packed.dtype, k, k});
    } else {
      copy_block(panel, k, width, {out + (column * size), packed.dtype, n, width});
    }
  }
}

}  // namespace lt::kernels
