// A task sums over a box of pixels, for a block of outputs and inputs. It copies some pixels of
// both operands side by side, and has the matmul's microkernel multiply them. Where the filters are
// too few to keep the threads busy, the pixels are divided too, and the boxes' sums are added at
// the end.

#include "kernels/convolution/channels_last/filter_gradient.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/convolution/padding.h"
#include "kernels/matmul/copy_block.h"
#include "kernels/matmul/microkernel.h"
#include "kernels/products/column_products.h"
#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

using Box = std::array<Interval, 4>;
using Point = std::array<std::int64_t, 4>;

/// So many pixels of a panel and of a register tile's rows stay in the first-level cache.
constexpr std::int64_t kDepth = 128;
constexpr std::int64_t kMostRows = 96;
constexpr std::int64_t kMostColumns = 128;
/// The sums of a task take about so many elements, which leaves them in the second cache.
constexpr std::int64_t kBlockElements = 1 << 16;
/// Fewer inputs would leave the lanes idle, so their taps share a row.
constexpr std::int64_t kLeastInputs = 16;
/// Enough for any number of threads that such small filters are worth.
constexpr std::int64_t kLeastTasks = 16;
constexpr std::int64_t kLeastPixels = 256;

std::int64_t padded_row(std::int64_t count) {
  return padded_row_bytes(count * std::int64_t{sizeof(float)}) / std::int64_t{sizeof(float)};
}

std::int64_t volume(const Box& box) {
  return box[0].size() * box[1].size() * box[2].size() * box[3].size();
}

Box kernel_of(const FilterGradient& p) {
  Box taps{};
  for (std::size_t i = 0; i < taps.size(); ++i) taps[i] = {0, p.axes[i].kernel};
  return taps;
}

/// In row-major order.
Point point_in(const Box& box, std::int64_t index) {
  Point point{};
  for (std::size_t i = box.size(); i-- > 0; index /= box[i].size())
    point[i] = box[i].begin + (index % box[i].size());
  return point;
}

/// Evenly spaced pixels of the output, and those of the input that a tap connects them to.
struct PixelRun {
  MatrixView cotangent, input;  ///< [pixels, channels]
  std::int64_t length;
};

/// Leaves out the pixels for which the tap falls on padding. No run is longer than `kDepth`.
template <class Visit>
void for_each_run(const FilterGradient& p, Box box, const Point& tap, const Visit& visit) {
  Point shift{};
  std::size_t along = 0;
  for (std::size_t i = 0; i < box.size(); ++i) {
    const ConvolutionAxis& axis = p.axes[i];
    shift[i] = (tap[i] * axis.dilation) - axis.padding;
    box[i] = unpadded(shift[i], axis.stride, axis.in_size).within(box[i]);
    if (box[i].size() <= 0) return;
    // The innermost axis whose runs are long enough, or else the longest.
    if (box[i].size() >= std::min<std::int64_t>(box[along].size(), 16)) along = i;
  }
  const Interval line = box[along];
  box[along].end = line.begin + 1;
  const std::int64_t input_step =
      line.size() > 1 ? p.axes[along].stride * p.axes[along].input_stride : 0;
  for (std::int64_t index = 0; index < volume(box); ++index) {
    const Point pixel = point_in(box, index);
    MatrixView cotangent{p.cotangent, f32, p.cotangent_strides[along], p.cotangent_channel_stride};
    MatrixView input{p.input, f32, input_step, p.input_channel_stride};
    for (std::size_t i = 0; i < box.size(); ++i) {
      cotangent = cotangent.moved(pixel[i] * p.cotangent_strides[i]);
      input = input.moved(((pixel[i] * p.axes[i].stride) + shift[i]) * p.axes[i].input_stride);
    }
    for (std::int64_t first = 0; first < line.size(); first += kDepth) {
      visit(PixelRun{cotangent.from(first, 0), input.from(first, 0),
                     std::min(kDepth, line.size() - first)});
    }
  }
}

/// Collects pixels of both operands, and adds their outer products to a matrix of sums.
class OuterProducts {
 public:
  OuterProducts(std::int64_t rows, std::int64_t columns)
      : rows_(rows),
        columns_(columns),
        left_stride_(padded_row(rows)),
        right_stride_(padded_row(columns)),
        left_(reinterpret_cast<float*>(thread_scratch(
            ScratchUse::product, kDepth * (left_stride_ + right_stride_) * sizeof(float)))),
        right_(left_ + (kDepth * left_stride_)) {}

  void begin(float* sums, std::int64_t row_stride) {
    sums_ = sums;
    sums_stride_ = row_stride;
    has_sums_ = false;
  }

  /// Makes room for so many pixels, whose rows the caller then fills.
  std::pair<CopyTarget, CopyTarget> append(std::int64_t count) {
    if (depth_ + count > kDepth) multiply();
    const std::int64_t first = std::exchange(depth_, depth_ + count);
    return {
        {left_ + (first * left_stride_), f32, left_stride_, kernel_.whole_vectors(rows_)},
        {right_ + (first * right_stride_), f32, right_stride_, kernel_.whole_vectors(columns_)}};
  }

  /// Returns whether there were any pixels. Otherwise the sums have not been written.
  bool finish() {
    if (depth_ > 0) multiply();
    return has_sums_;
  }

 private:
  void multiply() {
    throw_if_stopped();
    kernel_.multiply({.rows = rows_,
                      .columns = columns_,
                      .depth = std::exchange(depth_, 0),
                      .a = left_,
                      .a_row_stride = 1,
                      .a_depth_stride = left_stride_,
                      .b = right_,
                      .b_depth_stride = right_stride_,
                      .b_panel_stride = kernel_.panel_columns,
                      .c = sums_,
                      .c_row_stride = sums_stride_,
                      .accumulate = std::exchange(has_sums_, true),
                      .prefetch_streams = {}});
  }

  const Microkernel& kernel_ = microkernel(f32);
  std::int64_t rows_, columns_, left_stride_, right_stride_;
  float* left_;
  float* right_;
  std::int64_t depth_ = 0;
  float* sums_ = nullptr;
  std::int64_t sums_stride_ = 0;
  bool has_sums_ = false;
};

/// The outputs and the columns of one task. A column is an input, or with few inputs an input's
/// tap.
struct Task {
  Box pixels;
  std::int64_t group;
  Interval rows, columns;
  float* filters;  ///< Where its first row of the result begins.
};

/// Calls `sum_tap(tap, sums)` for each tap, and moves the [rows, columns] sums of those for which
/// it returns true into the result, where the taps are innermost.
template <class SumTap>
void sum_by_taps(const FilterGradient& p, const Task& task, std::int64_t filter_size,
                 const SumTap& sum_tap) {
  const Box kernel = kernel_of(p);
  const std::int64_t taps = volume(kernel);
  const std::int64_t columns = task.columns.size();
  const std::int64_t plane = padded_row(task.rows.size() * columns);
  const Block storage(taps * plane * sizeof(float));
  std::vector<std::int64_t> used;
  for (std::int64_t tap = 0; tap < taps; ++tap) {
    if (sum_tap(point_in(kernel, tap), storage.data<float>() + (tap * plane))) used.push_back(tap);
  }
  for (std::int64_t row = 0; row < task.rows.size(); ++row) {
    float* to = task.filters + (row * filter_size) + (task.columns.begin * taps);
    if (std::ssize(used) < taps) std::fill_n(to, columns * taps, 0.0F);
    for (const std::int64_t tap : used) {
      const float* from = storage.data<float>() + (tap * plane) + (row * columns);
      for (std::int64_t column = 0; column < columns; ++column)
        to[(column * taps) + tap] = from[column];
    }
  }
}

void sum_with_many_inputs(const FilterGradient& p, const Task& task) {
  OuterProducts products(task.rows.size(), task.columns.size());
  sum_by_taps(p, task, p.inputs * volume(kernel_of(p)), [&](const Point& tap, float* sums) {
    products.begin(sums, task.columns.size());
    for_each_run(p, task.pixels, tap, [&](const PixelRun& run) {
      const auto [left, right] = products.append(run.length);
      copy_block(run.cotangent.from(0, (task.group * p.outputs) + task.rows.begin), run.length,
                 task.rows.size(), left);
      copy_block(run.input.from(0, (task.group * p.inputs) + task.columns.begin), run.length,
                 task.columns.size(), right);
    });
    return products.finish();
  });
}

/// Each filter has one input, so the columns are groups, and nothing is copied.
void sum_depthwise(const FilterGradient& p, const Task& task) {
  const std::int64_t columns = task.columns.size();
  sum_by_taps(p, task, 0, [&](const Point& tap, float* sums) {
    std::fill_n(sums, columns, 0.0F);
    for_each_run(p, task.pixels, tap, [&](const PixelRun& run) {
      throw_if_stopped();
      add_column_products(run.cotangent.from(0, task.columns.begin),
                          run.input.from(0, task.columns.begin), run.length, columns, sums);
    });
    return true;
  });
}

/// Gathers the patch of each pixel, with zeros for padding.
void sum_with_few_inputs(const FilterGradient& p, const Task& task) {
  const Box kernel = kernel_of(p);
  const std::int64_t taps = volume(kernel);
  const std::int64_t columns = task.columns.size();
  std::array<Point, kMostColumns> shifts{};
  std::array<std::int64_t, kMostColumns> offsets{};
  for (std::int64_t j = 0; j < columns; ++j) {
    const std::int64_t column = task.columns.begin + j;
    shifts[j] = point_in(kernel, column % taps);
    offsets[j] = ((task.group * p.inputs) + (column / taps)) * p.input_channel_stride;
    for (std::size_t i = 0; i < kernel.size(); ++i) {
      shifts[j][i] *= p.axes[i].dilation;
      offsets[j] += shifts[j][i] * p.axes[i].input_stride;
    }
  }
  OuterProducts products(task.rows.size(), columns);
  products.begin(task.filters + task.columns.begin, p.inputs * taps);
  for (std::int64_t index = 0; index < volume(task.pixels); ++index) {
    Point corner = point_in(task.pixels, index);
    MatrixView cotangent{p.cotangent, f32, 0, p.cotangent_channel_stride};
    std::int64_t first = 0;
    std::array<bool, kMostColumns> is_padding{};
    bool has_padding = false;
    for (std::size_t i = 0; i < corner.size(); ++i) {
      const ConvolutionAxis& axis = p.axes[i];
      cotangent = cotangent.moved(corner[i] * p.cotangent_strides[i]);
      corner[i] = (corner[i] * axis.stride) - axis.padding;
      first += corner[i] * axis.input_stride;
      if (corner[i] >= 0 && corner[i] + ((axis.kernel - 1) * axis.dilation) < axis.in_size)
        continue;
      has_padding = true;
      for (std::int64_t j = 0; j < columns; ++j)
        is_padding[j] |= static_cast<std::uint64_t>(corner[i] + shifts[j][i]) >=
                         static_cast<std::uint64_t>(axis.in_size);
    }
    const auto [left, right] = products.append(1);
    copy_block(cotangent.from(0, (task.group * p.outputs) + task.rows.begin), 1, task.rows.size(),
               left);
    auto* patch = static_cast<float*>(right.data);
    for (std::int64_t j = 0; j < columns; ++j)
      patch[j] = has_padding && is_padding[j] ? 0 : p.input[first + offsets[j]];
    std::fill(patch + columns, patch + right.columns, 0.0F);
  }
  products.finish();
}

/// How the work is cut into tasks.
struct Division {
  explicit Division(const FilterGradient& p) : taps(volume(kernel_of(p))) {
    for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = {0, p.axes[i].out_size};
    std::int64_t sums_per_column = taps;
    if (p.outputs == 1 && p.inputs == 1 && p.input_channel_stride == 1 &&
        p.cotangent_channel_stride == 1 && p.groups > 1) {
      sum = sum_depthwise;
      columns = p.groups;
    } else if (p.inputs < kLeastInputs) {
      sum = sum_with_few_inputs;
      groups = p.groups;
      columns = p.inputs * std::exchange(sums_per_column, 1);
    } else {
      groups = p.groups;
      columns = p.inputs;
    }
    column_blocks = divide_up(columns, kMostColumns);
    const std::int64_t row_size = sums_per_column * std::min(columns, kMostColumns);
    row_blocks =
        divide_up(p.outputs, std::clamp<std::int64_t>(kBlockElements / row_size, 1, kMostRows));
    const std::int64_t wanted = std::min(kLeastTasks / blocks(), volume(pixels) / kLeastPixels);
    for (std::size_t i = 1; i < pixels.size(); ++i) {
      if (pixels[cut].size() < std::min(wanted, pixels[i].size())) cut = i;
    }
    boxes = std::clamp<std::int64_t>(wanted, 1, pixels[cut].size());
  }

  std::int64_t blocks() const { return groups * row_blocks * column_blocks; }

  void (*sum)(const FilterGradient&, const Task&) = sum_with_many_inputs;
  std::int64_t taps, groups = 1, columns = 0, row_blocks = 1, column_blocks = 1, boxes = 1;
  Box pixels{};
  std::size_t cut = 0;  ///< The axis along which the boxes divide the pixels.
};

}  // namespace

double filter_gradient_bytes(double taps, int threads) {
  const double block = std::max(double{kBlockElements}, taps * kMostColumns) + (taps * 32);
  return block * static_cast<double>(kLeastTasks + threads) * sizeof(float);
}

void filter_gradient(const FilterGradient& p, int threads) {
  const std::int64_t filter_size = p.inputs * volume(kernel_of(p));
  const std::int64_t size = p.groups * p.outputs * filter_size;
  const auto is_empty = [](const ConvolutionAxis& axis) { return axis.out_size == 0; };
  if (size == 0 || std::ranges::any_of(p.axes, is_empty)) {
    std::fill_n(p.out, size, 0.0F);
    return;
  }
  const Division d(p);
  const Block later_boxes((d.boxes - 1) * size * sizeof(float));
  const double nanoseconds =
      static_cast<double>(size) * (1 + (0.03 * static_cast<double>(volume(d.pixels))));
  parallel_for(
      d.boxes * d.blocks(), threads_worth_using(nanoseconds, threads), [&](std::int64_t i) {
        const auto [box, group, row_block, column_block] =
            point_in({{{0, d.boxes}, {0, d.groups}, {0, d.row_blocks}, {0, d.column_blocks}}}, i);
        Task task{d.pixels, group, even_part(p.outputs, 1, d.row_blocks, row_block),
                  even_part(d.columns, 16, d.column_blocks, column_block),
                  box == 0 ? p.out : later_boxes.data<float>() + ((box - 1) * size)};
        task.pixels[d.cut] = even_part(d.pixels[d.cut].size(), 1, d.boxes, box);
        task.filters += ((group * p.outputs) + task.rows.begin) * filter_size;
        d.sum(p, task);
      });
  for (std::int64_t box = 1; box < d.boxes; ++box) {
    const float* more = later_boxes.data<float>() + ((box - 1) * size);
    for (std::int64_t i = 0; i < size; ++i) p.out[i] += more[i];
  }
}

}  // namespace lt::kernels
