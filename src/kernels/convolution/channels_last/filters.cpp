#include "kernels/convolution/channels_last/filters.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/matmul/copy_block.h"
#include "kernels/matmul/microkernel.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

using Panel = FilterPanels::Panel;

constexpr double kNanosecondsPerElement = 0.4;
/// So many rows of a panel stay in the first-level cache.
constexpr std::int64_t kStagedRows = 96;
/// A lanewise panel reads only its own channels of each pixel. This many are a long enough piece of
/// memory for the processor to fetch ahead in.
constexpr std::int64_t kLanewiseChannels = 256;

std::int64_t tap_offset(const Filters& f, std::int64_t tap) {
  return (tap / f.kernel[2] / f.kernel[1] * f.tap_strides[0]) +
         (tap / f.kernel[2] % f.kernel[1] * f.tap_strides[1]) +
         (tap % f.kernel[2] * f.tap_strides[2]);
}

std::int64_t channel_offset(const Filters& f, std::int64_t channel) {
  return (channel / f.outputs * f.group_stride) + (channel % f.outputs * f.output_stride);
}

/// Calls `visit` with the position of each of the panel's elements, packed and in the weight.
template <class Visit>
void for_each_element(const Filters& f, const Panel& panel, const Visit& visit) {
  std::vector<std::int64_t> channels(panel.channels.size());
  for (std::int64_t i = 0; i < std::ssize(channels); ++i)
    channels[i] = channel_offset(f, panel.channels.begin + i);
  for (std::int64_t row = 0; row < f.depth(); ++row) {
    const std::int64_t from = tap_offset(f, row / f.inputs) + (row % f.inputs * f.input_stride);
    for (std::int64_t i = 0; i < std::ssize(channels); ++i)
      visit(panel.offset + (row * panel.width) + i, from + channels[i]);
  }
}

/// Whether each filter is dense in the order (input, tap), as PyTorch stores it.
bool has_taps_last(const Filters& f) {
  std::int64_t stride = 1;
  for (int axis = 3; axis-- > 0; stride *= f.kernel[axis]) {
    if (f.kernel[axis] != 1 && f.tap_strides[axis] != stride) return false;
  }
  return f.taps() > 1 && (f.inputs == 1 || f.input_stride == stride);
}

/// For a panel within one group, whose first filter is at `first`. It reads the weight in the
/// order in which that lies, an element at a time.
void gather_panel(const Filters& f, const Panel& panel, std::span<const std::int64_t> taps,
                  const float* first, float* to) {
  const std::int64_t width = panel.width;
  const std::int64_t count = panel.channels.size();
  const std::int64_t output_stride = f.output_stride;
  std::vector<std::int64_t> offsets(taps.size());
  std::ranges::transform(taps, offsets.begin(),
                         [&](std::int64_t tap) { return tap_offset(f, tap); });
  constexpr std::int64_t kInputsAhead = 8;
  for (std::int64_t input = 0; input < f.inputs; ++input) {
    const float* from = first + (input * f.input_stride);
    for (std::int64_t i = 0; i < count; ++i)
      __builtin_prefetch(from + (kInputsAhead * f.input_stride) + (i * output_stride));
    for (std::size_t k = 0; k < taps.size(); ++k) {
      float* row = to + (((taps[k] * f.inputs) + input) * width);
      const float* source = from + offsets[k];
      for (std::int64_t i = 0; i < count; ++i) row[i] = source[i * output_stride];
      std::fill(row + count, row + width, 0.0F);
    }
  }
}

/// The same for all taps, of filters that have them last.
void transpose_panel(const Filters& f, const Panel& panel, const float* first, float* to) {
  const std::int64_t width = panel.width;
  // Vectors can be transposed only in the weight's own order, so the rows are moved afterwards.
  auto* staged = reinterpret_cast<float*>(
      thread_scratch(ScratchUse::product, kStagedRows * width * sizeof(float)));
  for (std::int64_t begin = 0; begin < f.depth(); begin += kStagedRows) {
    const std::int64_t rows = std::min(kStagedRows, f.depth() - begin);
    copy_block({first + begin, f32, 1, f.output_stride}, rows, panel.channels.size(),
               {staged, f32, width, width});
    for (std::int64_t i = 0; i < rows; ++i) {
      const std::int64_t row = ((begin + i) % f.taps() * f.inputs) + ((begin + i) / f.taps());
      std::copy_n(staged + (i * width), width, to + (row * width));
    }
  }
}

}  // namespace

Filters::Filters(std::span<const std::int64_t> sizes, std::span<const std::int64_t> strides)
    : groups(sizes[0]),
      outputs(sizes[1]),
      inputs(sizes[2]),
      group_stride(strides[0]),
      output_stride(strides[1]),
      input_stride(strides[2]) {
  std::ranges::copy_backward(sizes.subspan(3), kernel.end());
  std::ranges::copy_backward(strides.subspan(3), tap_strides.end());
}

FilterPanels::FilterPanels(const Filters& filters, const Microkernel& kernel)
    : lanes_(kernel.lanes),
      depth_(filters.depth()),
      inputs_(filters.inputs),
      is_lanewise_(filters.groups > 1 && inputs_ == filters.outputs && inputs_ > 0 &&
                   inputs_ < lanes_ && lanes_ % inputs_ == 0),
      spans_(is_lanewise_ ? 1 : filters.groups),
      span_(is_lanewise_ ? filters.groups * filters.outputs : filters.outputs),
      panels_per_span_(divide_up(span_, is_lanewise_ ? kLanewiseChannels : kernel.panel_columns)) {}

Panel FilterPanels::operator[](std::int64_t index) const {
  const std::int64_t span = index / panels_per_span_;
  const Interval part = even_part(span_, lanes_, panels_per_span_, index % panels_per_span_);
  return {{(span * span_) + part.begin, (span * span_) + part.end},
          round_up(part.size(), lanes_),
          ((span * round_up(span_, lanes_)) + part.begin) * depth_,
          is_lanewise_ ? part.begin : span * inputs_};
}

void pack_panel(const Filters& f, const FilterPanels& panels, const Panel& panel,
                std::span<const std::int64_t> taps, const float* weight, float* to) {
  const std::int64_t width = panel.width;
  const float* first = weight + channel_offset(f, panel.channels.begin);
  if (panels.is_lanewise()) {
    std::fill_n(to, f.depth() * width, 0.0F);
    for_each_element(f, panel, [&](std::int64_t at, std::int64_t from) {
      to[at - panel.offset] = weight[from];
    });
  } else if (has_taps_last(f) && 3 * std::ssize(taps) > f.taps()) {
    transpose_panel(f, panel, first, to);
  } else if (f.input_stride == 1 || f.output_stride == 1) {
    for (const std::int64_t tap : taps) {
      copy_block({first + tap_offset(f, tap), f32, f.input_stride, f.output_stride}, f.inputs,
                 panel.channels.size(), {to + (tap * f.inputs * width), f32, width, width});
    }
  } else {
    gather_panel(f, panel, taps, first, to);
  }
}

PackedMatrix pack_filters(const Filters& filters, const float* weight, int threads) {
  const Microkernel& kernel = microkernel(f32);
  const FilterPanels panels(filters, kernel);
  PackedMatrix packed{Block(panels.packed_elements() * sizeof(float)), f32, kernel.panel_columns,
                      &kernel};
  auto* to = packed.panels.data<float>();
  threads = threads_worth_using(panels.packed_elements() * kNanosecondsPerElement, threads);
  parallel_for(packed.panels.unfaulted_parts(), threads,
               [&](std::int64_t part) { packed.panels.fault_in(part); });
  std::vector<std::int64_t> taps(filters.taps());
  std::iota(taps.begin(), taps.end(), 0);
  parallel_for(panels.count(), threads, [&](std::int64_t index) {
    const Panel panel = panels[index];
    pack_panel(filters, panels, panel, taps, weight, to + panel.offset);
  });
  return packed;
}

void unpack_filters(const Filters& filters, const PackedMatrix& packed, float* weight) {
  const FilterPanels panels(filters, *packed.microkernel);
  const auto* from = packed.panels.data<float>();
  for (std::int64_t index = 0; index < panels.count(); ++index) {
    for_each_element(filters, panels[index],
                     [&](std::int64_t at, std::int64_t to) { weight[to] = from[at]; });
  }
}

}  // namespace lt::kernels
