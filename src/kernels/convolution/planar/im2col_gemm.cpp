// Convolution as an implicit GEMM. One panel of the im2col matrix at a time is packed straight into
// the format of the matmul microkernel, so the whole matrix never takes memory.

#include "kernels/convolution/planar/im2col_gemm.h"

#include <algorithm>
#include <numeric>

#include "kernels/convolution/planar/im2col.h"
#include "kernels/matmul/microkernel.h"
#include "kernels/system/machine.h"
#include "kernels/system/memory.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

/// Each thread gets several tasks, so that the others can steal from one that falls behind.
constexpr std::int64_t kTasksPerThread = 4;
/// A tile has enough pixels to amortise reading its filters from outside the cache.
constexpr std::int64_t kTileColumns = 256;
/// Tiles that split the filters each pack the same patches again. This many filters amortise that.
constexpr std::int64_t kLeastTileRows = 32;

/// For each group, [filters, depth] @ [depth, batch * pixels]. Columns run on from one image to the
/// next, so that a batch of small maps still fills the lanes.
template <class T>
class Im2colGemm {
 public:
  Im2colGemm(const Convolution& problem, const MatrixView& filters)
      : problem_(problem),
        filters_(filters),
        im2col_(problem),
        kernel_(microkernel(problem.dtype)),
        pixels_(problem.out_size[0] * problem.out_size[1]),
        m_(problem.out_channels / problem.groups),
        n_(problem.batch * pixels_),
        k_(problem.in_channels / problem.groups * problem.kernel[0] * problem.kernel[1]) {}

  void run(int threads) const {
    threads = threads_worth_using(nanoseconds(), threads);
    const std::int64_t groups = problem_.groups;
    const std::int64_t sharers = divide_up(threads, groups);
    const std::int64_t wanted = threads == 1 ? 1 : divide_up(threads * kTasksPerThread, groups);
    const std::int64_t panels = divide_up(n_, kernel_.panel_columns);
    const std::int64_t across =
        std::min(panels, round_up(std::max(divide_up(n_, kTileColumns), wanted), sharers));
    // A block of the filters gets half of the L2 cache. The filters are divided further only if
    // there are too few pixels to occupy all the threads.
    const std::int64_t most_rows = std::max<std::int64_t>(
        machine().l2_bytes / 2 / (kDepthBlock * std::int64_t{sizeof(T)}), kLeastTileRows);
    const std::int64_t to_share = across >= wanted ? 1 : sharers / std::gcd(sharers, across);
    const std::int64_t down =
        std::min(round_up(divide_up(m_, most_rows), to_share), divide_up(m_, kLeastTileRows));
    parallel_for(groups * down * across, threads, [&](std::int64_t task) {
      finish_tile(task / across / down, even_part(m_, 1, down, task / across % down),
                  even_part(n_, kernel_.panel_columns, across, task % across));
    });
  }

 private:
  /// Estimates the time on one core: the packing, and then two vector multiply-adds in a cycle.
  double nanoseconds() const {
    const auto vectors = static_cast<double>(problem_.groups * divide_up(n_, kernel_.lanes));
    return vectors * static_cast<double>(k_) * (2 + 0.2 * static_cast<double>(m_));
  }

  T* result_at(std::int64_t channel, std::int64_t column) const {
    return static_cast<T*>(problem_.out) +
           (column / pixels_ * problem_.out_channels + channel) * pixels_ + column % pixels_;
  }

  void finish_tile(std::int64_t group, Interval rows, Interval columns) const {
    const Interval channels{group * m_ + rows.begin, group * m_ + rows.end};
    const std::int64_t width = kernel_.whole_vectors(columns.size());
    if (width == columns.size() && columns.begin % pixels_ + width <= pixels_) {
      multiply(group, channels, columns, result_at(channels.begin, columns.begin), pixels_);
      return;
    }
    // The microkernel wants whole vectors in evenly spaced rows.
    const std::int64_t stride = padded_row_bytes(width * sizeof(T)) / sizeof(T);
    T* tile =
        reinterpret_cast<T*>(thread_scratch(ScratchUse::loop, rows.size() * stride * sizeof(T)));
    multiply(group, channels, columns, tile, stride);
    for (std::int64_t column = columns.begin; column < columns.end;) {
      const std::int64_t length = std::min(columns.end - column, pixels_ - column % pixels_);
      copy_runs({tile + (column - columns.begin), stride, 1, result_at(channels.begin, column),
                 pixels_, rows.size(), length});
      column += length;
    }
  }

  void multiply(std::int64_t group, Interval channels, Interval columns, T* c,
                std::int64_t c_row_stride) const {
    T* panel = reinterpret_cast<T*>(thread_scratch(
        ScratchUse::product, std::min(k_, kDepthBlock) * kernel_.panel_columns * sizeof(T)));
    BlockProduct block;
    block.rows = channels.size();
    block.a_row_stride = filters_.row_stride;
    block.a_depth_stride = filters_.column_stride;
    block.b = panel;
    block.b_dtype = problem_.dtype;
    block.c_row_stride = c_row_stride;
    for (std::int64_t begin = 0; begin < k_; begin += kDepthBlock) {
      block.depth = std::min(kDepthBlock, k_ - begin);
      block.a = filters_.from(channels.begin, begin).data;
      block.accumulate = begin > 0;
      block.prefetch_c = begin == 0;
      for (std::int64_t at = columns.begin; at < columns.end; at += kernel_.panel_columns) {
        const Interval part{at, std::min(columns.end, at + kernel_.panel_columns)};
        block.columns = block.b_depth_stride = kernel_.whole_vectors(part.size());
        block.c = c + (at - columns.begin);
        im2col_.pack(group, {begin, begin + block.depth}, part, panel, block.columns);
        kernel_.multiply(block);
      }
    }
  }

  const Convolution& problem_;
  MatrixView filters_;
  Im2col<T> im2col_;
  const Microkernel& kernel_;
  std::int64_t pixels_, m_, n_, k_;
};

}  // namespace

void im2col_gemm(const Convolution& problem, const MatrixView& filters, int threads) {
  if (problem.dtype == f64) {
    Im2colGemm<double>(problem, filters).run(threads);
  } else {
    Im2colGemm<float>(problem, filters).run(threads);
  }
}

}  // namespace lt::kernels
