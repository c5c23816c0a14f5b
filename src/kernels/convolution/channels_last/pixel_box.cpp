#include "kernels/convolution/channels_last/pixel_box.h"

#include <algorithm>

namespace lt::kernels {
namespace {

/// About how many pixels a register tile has.
constexpr std::int64_t kTileRows = 6;

}  // namespace

PixelBox::PixelBox(const ChannelsLastConvolution& problem, const Windows& windows, bool is_lanewise,
                   const std::array<Interval, 4>& box)
    : problem_(&problem), is_lanewise_(is_lanewise) {
  std::int64_t count = 1;
  for (std::size_t i = 0; i < box.size(); ++i) {
    rows_.begin = (rows_.begin * problem.axes[i].out_size) + box[i].begin;
    count *= box[i].size();
  }
  rows_.end = rows_.begin + count;
  pixels_.reserve(count);

  const std::vector<Window> all = windows_in(windows, box);
  std::vector<Interval> pixels(all.size());
  std::ranges::transform(all, pixels.begin(), [&](const Window& w) { return add_pixels(w); });

  // As in a matmul, the blocks keep a panel's rows in cache and its sums accurate.
  const std::int64_t depth = problem.filters.depth();
  const std::int64_t step = is_lanewise ? depth : kDepthBlock;
  for (std::int64_t begin = 0; begin == 0 || begin < depth; begin += step) {
    DepthBlock& block =
        blocks_.emplace_back(DepthBlock{{std::ssize(parts_), 0}, std::min(begin + step, depth)});
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Interval runs = add_runs(all[i], {begin, block.end});
      // The first block writes every result, be it zero.
      if (begin == 0 || runs.size() > 0) parts_.push_back({pixels[i], runs});
      for (const Run& run : std::span(runs_).subspan(runs.begin))
        block.terms += run.length * divide_up(pixels[i].size(), kTileRows);
    }
    block.parts.end = std::ssize(parts_);
  }
}

std::vector<PixelBox::Window> PixelBox::windows_in(const Windows& windows,
                                                   const std::array<Interval, 4>& box) {
  std::vector<Window> all(1);
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    const std::size_t outer = all.size();
    bool is_first = true;
    for (const AxisWindow& whole : windows[axis]) {
      const AxisWindow part = whole.within(box[axis]);
      if (part.outputs.count == 0) continue;
      for (std::size_t i = 0; i < outer; ++i)
        (is_first ? all[i] : all.emplace_back(all[i]))[axis] = part;
      is_first = false;
    }
  }
  return all;
}

Interval PixelBox::add_pixels(const Window& window) {
  const std::int64_t first = std::ssize(pixels_);
  const auto& axes = problem_->axes;
  const std::int64_t channels = problem_->filters.groups * problem_->filters.outputs;
  const auto moved = [&](const Pixel& outer, std::size_t axis, std::int64_t i) {
    const AxisWindow& along = window[axis];
    return Pixel{
        outer.input + along.input + (i * along.input_per_output),
        (outer.output * axes[axis].out_size) + along.outputs.first + (i * along.outputs.step)};
  };
  const auto add_line = [&](Pixel pixel) {
    pixel.output *= channels;
    const Pixel step{window[3].input_per_output, window[3].outputs.step * channels};
    pixels_.resize(pixels_.size() + window[3].outputs.count);
    for (Pixel& next : std::span(pixels_).last(window[3].outputs.count)) {
      next = pixel;
      pixel = {pixel.input + step.input, pixel.output + step.output};
    }
  };
  for (std::int64_t n = 0; n < window[0].outputs.count; ++n) {
    for (std::int64_t z = 0; z < window[1].outputs.count; ++z) {
      const Pixel plane = moved(moved({0, 0}, 0, n), 1, z);
      for (std::int64_t y = 0; y < window[2].outputs.count; ++y)
        add_line(moved(moved(plane, 2, y), 3, 0));
    }
  }
  return {first, std::ssize(pixels_)};
}

Interval PixelBox::add_runs(const Window& window, Interval depth) {
  const std::size_t first = runs_.size();
  const Filters& f = problem_->filters;
  const auto& [batch, planes, lines, columns] = window;
  const std::int64_t line_depth = f.kernel[2] * f.inputs;
  const std::int64_t tap_depth = columns.taps.step * f.inputs;
  for (std::int64_t z = 0; z < planes.taps.count; ++z) {
    for (std::int64_t y = 0; y < lines.taps.count; ++y) {
      const std::int64_t line = ((planes.taps.first + (z * planes.taps.step)) * f.kernel[1]) +
                                lines.taps.first + (y * lines.taps.step);
      const std::int64_t row = (line * line_depth) + (columns.taps.first * f.inputs);
      if (line * line_depth >= depth.end || (line + 1) * line_depth <= depth.begin) continue;
      const std::int64_t input = (z * planes.input_per_tap) + (y * lines.input_per_tap);
      for (std::int64_t x = row < depth.begin ? (depth.begin - row) / tap_depth : 0;
           x < columns.taps.count && row + (x * tap_depth) < depth.end; ++x)
        add_run(input + (x * columns.input_per_tap), row + (x * tap_depth), depth, first);
    }
  }
  return {static_cast<std::int64_t>(first), std::ssize(runs_)};
}

/// Adds the part of one tap's terms that lies in `depth`, as a longer last run if that is possible.
void PixelBox::add_run(std::int64_t input, std::int64_t row, Interval depth,
                       std::size_t first_run) {
  const Interval rows = Interval{row, row + problem_->filters.inputs}.within(depth);
  if (rows.size() == 0) return;
  const std::int64_t step = problem_->channel_stride;
  const Run run{input + ((rows.begin - row) * step), rows.begin, rows.size()};
  if (!is_lanewise_ && runs_.size() > first_run) {
    Run& last = runs_.back();
    if (last.input + (last.length * step) == run.input && last.row + last.length == run.row) {
      last.length += run.length;
      return;
    }
  }
  runs_.push_back(run);
}

void PixelBox::multiply(const FilterPanels::Panel& panel, const float* packed) const {
  WindowProduct product{.pixels = {},
                        .runs = {},
                        .input = problem_->input + (panel.first_input * problem_->channel_stride),
                        .input_step = problem_->channel_stride,
                        .panel = packed,
                        .out = problem_->out + panel.channels.begin,
                        .channels = panel.channels.size(),
                        .lanes_per_group = is_lanewise_ ? problem_->filters.inputs : 0};
  // The rows that come next are fetched evenly over the work on these.
  const std::int64_t block_bytes = blocks_.front().end * panel.width * std::int64_t{sizeof(float)};
  for (const DepthBlock& block : blocks_) {
    product.ahead = {product.panel + (block.end * panel.width),
                     std::min(divide_up(block_bytes, block.terms + 1), kLineBytes)};
    for (const Part& part : std::span(parts_).subspan(block.parts.begin, block.parts.size())) {
      product.pixels = std::span(pixels_).subspan(part.pixels.begin, part.pixels.size());
      product.runs = std::span(runs_).subspan(part.runs.begin, part.runs.size());
      multiply_windows(product);
    }
    product.accumulate = true;
  }
}

}  // namespace lt::kernels
