// Depthwise convolution as a direct stencil. A tile's input is copied once, with its padding, and
// split into one plane for each remainder of the row and column by the strides (a polyphase
// decomposition). Each tap then reads one plane at a fixed offset from the output, so a tile is a
// single flat stencil, which fills the vector lanes however short its rows are.

#include "kernels/convolution/planar/depthwise.h"

#include <algorithm>
#include <vector>

#include "kernels/convolution/padding.h"
#include "kernels/convolution/planar/runs.h"
#include "kernels/convolution/planar/stencil.h"
#include "kernels/matmul/microkernel.h"
#include "kernels/system/memory.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

using Pair = Convolution::Pair;

/// With more filters for each channel, `im2col_gemm` is faster.
constexpr std::int64_t kMostFilters = 4;
/// A tile of about this many inputs stays in the first-level cache, with its results.
constexpr std::int64_t kTileInputs = 4096;
constexpr std::int64_t kTileColumns = 512;
/// Bounds the scratch memory, which grows with the dilation.
constexpr std::int64_t kMostWindowInputs = 64 << 10;
/// Up to kDepthBlock taps, the stencil's single chain of multiply-adds gives the same bits as
/// `im2col_gemm`.
constexpr std::int64_t kMostTaps = kDepthBlock;
constexpr std::int64_t kTasksPerThread = 4;

/// Returns how many more rows or columns a plane has than its tile.
std::int64_t halo(const Convolution& p, int axis) {
  return (p.kernel[axis] - 1) * p.dilation[axis] / p.stride[axis];
}

Pair choose_tile(const Convolution& p) {
  const std::int64_t columns = std::min(p.out_size[1], kTileColumns);
  const std::int64_t row_inputs = p.stride[0] * p.stride[1] * (columns + halo(p, 1));
  // A tile lower than its halo would spend its time on copying.
  const std::int64_t rows = std::max({kTileInputs / row_inputs, halo(p, 0), std::int64_t{1}});
  return {std::min(p.out_size[0], rows), columns};
}

template <class T>
class Depthwise {
 public:
  Depthwise(const Convolution& problem, const MatrixView& filters)
      : problem_(problem),
        filters_(filters),
        tile_(choose_tile(problem)),
        pitch_(tile_[1] + halo(problem, 1)),
        plane_size_((tile_[0] + halo(problem, 0)) * pitch_) {
    const auto [stride_y, stride_x] = problem.stride;
    for (std::int64_t i = 0; i < problem.kernel[0]; ++i) {
      for (std::int64_t j = 0; j < problem.kernel[1]; ++j) {
        const std::int64_t y = i * problem.dilation[0];
        const std::int64_t x = j * problem.dilation[1];
        const std::int64_t plane = y % stride_y * stride_x + x % stride_x;
        offsets_.push_back(plane * plane_size_ + y / stride_y * pitch_ + x / stride_x);
      }
    }
  }

  void run(int threads) const {
    const Convolution& p = problem_;
    const auto results =
        static_cast<double>(p.batch * p.out_channels * p.out_size[0] * p.out_size[1]);
    const double nanoseconds = results * (0.3 + 0.03 * std::ssize(offsets_));
    threads = threads_worth_using(nanoseconds, threads);
    const std::int64_t across = divide_up(p.out_size[1], tile_[1]);
    const std::int64_t tiles = divide_up(p.out_size[0], tile_[0]) * across;
    const std::int64_t maps = p.batch * p.in_channels;
    const std::int64_t parts = std::min(maps, task_count(nanoseconds, threads, kTasksPerThread));
    parallel_for(parts * tiles, threads, [&](std::int64_t task) {
      const std::int64_t part = task / tiles;
      const std::int64_t y = task % tiles / across * tile_[0];
      const std::int64_t x = task % across * tile_[1];
      finish_tile({maps * part / parts, maps * (part + 1) / parts},
                  {y, std::min(y + tile_[0], p.out_size[0])},
                  {x, std::min(x + tile_[1], p.out_size[1])});
    });
  }

 private:
  /// The copies that fill the planes from the first channel of the first image.
  std::vector<Runs<T>> plan_copies(Interval ys, Interval xs, T* planes) const {
    const Convolution& p = problem_;
    const auto strides = p.input.strides;
    std::vector<Runs<T>> copies;
    for (std::int64_t plane = 0; plane < p.stride[0] * p.stride[1]; ++plane) {
      const std::int64_t top = ys.begin * p.stride[0] + plane / p.stride[1] - p.padding[0];
      const std::int64_t left = xs.begin * p.stride[1] + plane % p.stride[1] - p.padding[1];
      const Interval rows =
          unpadded(top, p.stride[0], p.in_size[0]).within({0, ys.size() + halo(p, 0)});
      const Interval columns = unpadded(left, p.stride[1], p.in_size[1]).within({0, pitch_});
      if (rows.size() == 0 || columns.size() == 0) continue;
      const T* from = static_cast<const T*>(p.input.data) +
                      (top + rows.begin * p.stride[0]) * strides[2] +
                      (left + columns.begin * p.stride[1]) * strides[3];
      copies.push_back({from, p.stride[0] * strides[2], p.stride[1] * strides[3],
                        planes + plane * plane_size_ + rows.begin * pitch_ + columns.begin, pitch_,
                        rows.size(), columns.size()});
    }
    return copies;
  }

  /// Computes the same tile of several feature maps, which are numbered by (image, input channel).
  /// They share the padding, so it is written once.
  void finish_tile(Interval maps, Interval ys, Interval xs) const {
    const Convolution& p = problem_;
    const std::int64_t sums_size = round_up(tile_[0] * pitch_, kStencilSlack);
    const std::int64_t planes_size = p.stride[0] * p.stride[1] * plane_size_ + kStencilSlack;
    T* sums = reinterpret_cast<T*>(
        thread_scratch(ScratchUse::product, (sums_size + planes_size) * sizeof(T)));
    T* planes = sums + sums_size;
    std::fill_n(planes, planes_size, T{0});
    const std::vector<Runs<T>> copies = plan_copies(ys, xs, planes);
    const std::int64_t filters = p.out_channels / p.groups;
    const std::int64_t pixels = p.out_size[0] * p.out_size[1];
    T* out = static_cast<T*>(p.out) + ys.begin * p.out_size[1] + xs.begin;
    for (std::int64_t map = maps.begin; map < maps.end; ++map) {
      const std::int64_t image = map / p.in_channels;
      const std::int64_t channel = map % p.in_channels;
      for (Runs<T> runs : copies) {
        runs.from += image * p.input.strides[0] + channel * p.input.strides[1];
        copy_runs(runs);
      }
      for (std::int64_t i = 0; i < filters; ++i) {
        const auto* weights = static_cast<const T*>(filters_.from(channel * filters + i, 0).data);
        apply_stencil({planes, offsets_, weights, filters_.column_stride, sums,
                       (ys.size() - 1) * pitch_ + xs.size()});
        copy_runs({sums, pitch_, 1, out + (map * filters + i) * pixels, p.out_size[1], ys.size(),
                   xs.size()});
      }
    }
  }

  const Convolution& problem_;
  MatrixView filters_;
  Pair tile_;
  std::int64_t pitch_, plane_size_;
  std::vector<std::int64_t> offsets_;  ///< Of each tap, from the first plane.
};

}  // namespace

bool suits_depthwise(const Convolution& problem) {
  const Convolution& p = problem;
  if (p.in_channels != p.groups || p.out_channels > kMostFilters * p.groups) return false;
  if (p.kernel[0] * p.kernel[1] > kMostTaps) return false;
  // With a stride beyond the kernel, some planes would be filled and never read.
  if (p.stride[0] > p.kernel[0] || p.stride[1] > p.kernel[1]) return false;
  const std::int64_t columns = std::min(p.out_size[1], kTileColumns) + halo(p, 1);
  return halo(p, 0) < kMostWindowInputs / (p.stride[0] * p.stride[1]) / columns;
}

void depthwise(const Convolution& problem, const MatrixView& filters, int threads) {
  if (problem.dtype == f64) {
    Depthwise<double>(problem, filters).run(threads);
  } else {
    Depthwise<float>(problem, filters).run(threads);
  }
}

}  // namespace lt::kernels
