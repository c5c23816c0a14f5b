#include "kernels/convolution/channels_last/convolution.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/convolution/channels_last/pixel_box.h"
#include "kernels/matmul/copy_block.h"
#include "kernels/system/machine.h"
#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

using Problem = ChannelsLastConvolution;

/// Each thread gets several tasks, so that the others can steal from one that falls behind.
constexpr std::int64_t kTasksPerThread = 4;
/// With this many pixels, a task hides the reading of its filters behind its arithmetic.
constexpr std::int64_t kLeastPixels = 48;
/// More pixels gain nothing, and their list would crowd the first-level cache.
constexpr std::int64_t kMostPixels = 1024;
/// Bounds the memory for the runs of a task, whose pixels may each have a window of their own.
constexpr std::int64_t kMostTapsInTask = 1 << 18;

std::int64_t pixels_of(const Problem& p, std::int64_t ConvolutionAxis::* size) {
  return p.axes[0].*size * p.axes[1].*size * p.axes[2].*size * p.axes[3].*size;
}

/// Copies the input into `storage` with its channels innermost, and makes the problem read that.
void gather_channels(Problem& p, Block& storage, int threads) {
  const std::int64_t channels = p.filters.groups * p.filters.inputs;
  const std::int64_t pixels = pixels_of(p, &ConvolutionAxis::in_size);
  storage = Block(pixels * channels * sizeof(float));
  // A line is as many of the last axes as are evenly spaced.
  std::int64_t line = 1;
  std::int64_t pixel_stride = 0;
  int outer = 4;
  for (; outer > 0; --outer) {
    const ConvolutionAxis& axis = p.axes[outer - 1];
    if (line == 1) pixel_stride = axis.input_stride;
    if (axis.in_size != 1 && axis.input_stride != line * pixel_stride) break;
    line *= axis.in_size;
  }
  constexpr std::int64_t kPixelsPerCopy = 256;
  const std::int64_t parts = divide_up(line, kPixelsPerCopy);
  const auto copy_part = [&](std::int64_t task) {
    const std::int64_t first = task % parts * kPixelsPerCopy;
    const float* from = p.input + (first * pixel_stride);
    std::int64_t rest = task / parts;
    for (int axis = outer; axis-- > 0; rest /= p.axes[axis].in_size)
      from += rest % p.axes[axis].in_size * p.axes[axis].input_stride;
    copy_block({from, f32, pixel_stride, p.channel_stride}, std::min(kPixelsPerCopy, line - first),
               channels,
               {storage.data<float>() + (((task / parts * line) + first) * channels), f32, channels,
                channels});
  };
  if (pixels > 0) {
    const auto nanoseconds = static_cast<double>(pixels * round_up(channels, 16)) * 0.1;
    parallel_for(pixels / line * parts, threads_worth_using(nanoseconds, threads), copy_part);
  }
  p.input = storage.data<float>();
  p.channel_stride = 1;
  std::int64_t stride = channels;
  for (int axis = 4; axis-- > 0; stride *= p.axes[axis].in_size) p.axes[axis].input_stride = stride;
}

/// Whether a copy with the channels innermost is worth making. It would be larger than an input
/// that repeats its elements, but a lanewise panel cannot do without it.
bool should_gather_channels(const Problem& p, const FilterPanels& panels) {
  const auto repeats = [](const ConvolutionAxis& axis) {
    return axis.input_stride == 0 && axis.in_size > 1;
  };
  return p.channel_stride != 1 &&
         (panels.is_lanewise() || (p.channel_stride != 0 && std::ranges::none_of(p.axes, repeats)));
}

/// Joins neighbouring axes along which each output reads just its own input, so that tasks can
/// share their pixels evenly.
void merge_pointwise_axes(Problem& p) {
  const auto is_pointwise = [](const ConvolutionAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.padding == 0 &&
           axis.in_size == axis.out_size;
  };
  for (std::size_t i = 1; i < p.axes.size(); ++i) {
    ConvolutionAxis& outer = p.axes[i - 1];
    ConvolutionAxis& inner = p.axes[i];
    if (!is_pointwise(outer) || !is_pointwise(inner)) continue;
    if (inner.in_size == 1) inner.input_stride = outer.input_stride;
    if (outer.input_stride != inner.in_size * inner.input_stride) continue;
    inner.in_size = inner.out_size = outer.in_size * inner.in_size;
    outer = {};
  }
}

/// Cuts the result's pixels into boxes, each of which is a range of its rows. The axes before one
/// are cut into single positions, that one into ranges, and those after it not at all.
class Boxes {
 public:
  Boxes(const Problem& p, std::int64_t wanted) {
    for (std::size_t i = 0; i < p.axes.size(); ++i) {
      sizes_[i] = p.axes[i].out_size;
      parts_[i] = std::min(sizes_[i], wanted);
      wanted = divide_up(wanted, parts_[i]);
    }
  }

  std::int64_t count() const { return parts_[0] * parts_[1] * parts_[2] * parts_[3]; }

  std::array<Interval, 4> operator[](std::int64_t index) const {
    std::array<Interval, 4> box{};
    for (std::size_t i = box.size(); i-- > 0; index /= parts_[i])
      box[i] = even_part(sizes_[i], 1, parts_[i], index % parts_[i]);
    return box;
  }

 private:
  std::array<std::int64_t, 4> sizes_{}, parts_{};
};

/// A task is a box of pixels and a range of panels.
struct Tiling {
  Boxes boxes;
  std::int64_t panel_ranges;
  bool shares_filters;  ///< Whether the threads take different filters, or else different pixels.
};

/// How many outputs it takes until one uses the same taps again.
std::int64_t phases_of(const Problem& p) {
  std::int64_t phases = 1;
  for (const ConvolutionAxis& axis : p.axes)
    phases *= p.transposed ? std::min(axis.stride, axis.out_size) : 1;
  return phases;
}

/// Estimates the time on one core: two vector multiply-adds in a cycle, and a little for each pixel
/// and for reading the filters.
double nanoseconds_for(const Problem& p, const FilterPanels& panels, const Microkernel& kernel) {
  const auto pixels = static_cast<double>(pixels_of(p, &ConvolutionAxis::out_size));
  const double vectors = static_cast<double>(panels.packed_elements()) / kernel.lanes;
  return (vectors * (1 + (0.2 * pixels / static_cast<double>(phases_of(p))))) +
         (pixels * 2 * static_cast<double>(panels.count()));
}

Tiling choose_tiling(const Problem& p, const FilterPanels& panels, std::int64_t wanted,
                     int threads) {
  const Filters& f = p.filters;
  const std::int64_t pixels = pixels_of(p, &ConvolutionAxis::out_size);
  const std::int64_t least = kLeastPixels * phases_of(p);
  // A task's inputs and its results each get a quarter of the cache.
  const std::int64_t room = machine().l2_bytes / 4 / std::int64_t{sizeof(float)};
  const auto boxes_to_fit = [&](std::int64_t channels) {
    const std::int64_t most =
        std::max(std::min(room / std::max<std::int64_t>(channels, 1), kMostPixels), 2 * least);
    return divide_up(pixels, std::min(most, (kMostTapsInTask / f.taps()) + 8));
  };
  // Threads that take different pixels each read all the filters, and the other way round.
  const bool shares_filters =
      panels.count() >= threads && (f.outputs * f.taps() > pixels || pixels < 2 * least * threads);
  if (shares_filters) {
    const Boxes boxes(p, boxes_to_fit(f.inputs));
    const std::int64_t to_fit = divide_up(pixels / boxes.count() * f.groups * f.outputs, room);
    const std::int64_t ranges = std::max(divide_up(wanted, boxes.count()), to_fit);
    return {boxes, std::min(panels.count(), round_up(ranges, threads)), true};
  }
  const std::int64_t to_fit = boxes_to_fit(f.groups * std::max(f.inputs, f.outputs));
  const Boxes boxes(p, round_up(std::max(to_fit, std::min(wanted, pixels / least)), threads));
  return {boxes, std::min(panels.count(), std::max<std::int64_t>(wanted / 4 / boxes.count(), 1)),
          false};
}

/// The taps that fall inside the input for some output. On a tiny image, most never do.
std::vector<std::int64_t> taps_in_use(const Problem& p, const Windows& windows) {
  std::vector<std::int64_t> taps = {0};
  for (std::size_t i = 0; i < windows.size(); ++i) {
    std::vector<bool> is_used(p.axes[i].kernel);
    for (const AxisWindow& window : windows[i]) {
      for (std::int64_t k = 0; k < window.taps.count; ++k)
        is_used[window.taps.first + (k * window.taps.step)] = true;
    }
    for (const std::int64_t outer : std::exchange(taps, {})) {
      for (std::int64_t tap = 0; tap < p.axes[i].kernel; ++tap) {
        if (is_used[tap]) taps.push_back((outer * p.axes[i].kernel) + tap);
      }
    }
  }
  return taps;
}

/// Without `packed`, it packs the `weight`.
void convolve(Problem p, const PackedMatrix* packed, const float* weight, int threads) {
  const Microkernel& kernel = packed != nullptr ? *packed->microkernel : microkernel(f32);
  const FilterPanels panels(p.filters, kernel);
  if (panels.count() == 0 || pixels_of(p, &ConvolutionAxis::out_size) == 0) return;
  Block gathered;
  if (p.filters.groups * p.filters.inputs <= 1) p.channel_stride = 1;
  if (should_gather_channels(p, panels)) gather_channels(p, gathered, threads);
  merge_pointwise_axes(p);

  const double nanoseconds = nanoseconds_for(p, panels, kernel);
  threads = threads_worth_using(nanoseconds, threads);
  const Tiling tiling =
      choose_tiling(p, panels, task_count(nanoseconds, threads, kTasksPerThread), threads);
  Windows windows;
  for (std::size_t i = 0; i < p.axes.size(); ++i)
    windows[i] = windows_along(p.axes[i], p.transposed);

  const std::int64_t boxes = tiling.boxes.count();
  const std::int64_t ranges = tiling.panel_ranges;
  // A panel that only one task reads is packed by that task, and so never leaves its cache.
  PackedMatrix whole;
  if (packed == nullptr && boxes > 1) packed = &(whole = pack_filters(p.filters, weight, threads));
  const std::vector taps =
      packed == nullptr ? taps_in_use(p, windows) : std::vector<std::int64_t>();
  parallel_for(boxes * ranges, threads, [&](std::int64_t task) {
    const PixelBox box(p, windows, panels.is_lanewise(),
                       tiling.boxes[tiling.shares_filters ? task % boxes : task / ranges]);
    const Interval range =
        even_part(panels.count(), 1, ranges, tiling.shares_filters ? task / boxes : task % ranges);
    for (std::int64_t i = range.begin; i < range.end; ++i) {
      if (i > range.begin) throw_if_stopped();
      const FilterPanels::Panel panel = panels[i];
      if (packed != nullptr) {
        box.multiply(panel, packed->panels.data<float>() + panel.offset);
        continue;
      }
      const Block own(p.filters.depth() * panel.width * sizeof(float));
      pack_panel(p.filters, panels, panel, taps, weight, own.data<float>());
      box.multiply(panel, own.data<float>());
    }
    if (p.epilogue) {
      p.epilogue({box.rows().begin, box.rows().end, panels[range.begin].channels.begin,
                  panels[range.end - 1].channels.end});
    }
  });
}

}  // namespace

void convolve(const ChannelsLastConvolution& problem, const PackedMatrix& packed, int threads) {
  convolve(problem, &packed, nullptr, threads);
}

void convolve(const ChannelsLastConvolution& problem, const float* weight, int threads) {
  convolve(problem, nullptr, weight, threads);
}

}  // namespace lt::kernels
