// The CPU's rows for ir/primitives/nn/convolution.h.

#include <array>

#include "device/cpu/kernel_table.h"
#include "device/cpu/prepacking.h"
#include "ir/primitives/nn/convolution.h"
#include "kernels/convolution/channels_last/convolution.h"
#include "kernels/convolution/channels_last/filter_gradient.h"
#include "kernels/convolution/channels_last/winograd.h"
#include "kernels/convolution/planar/convolution.h"

namespace lt::device {
namespace {

void planar_convolution(const LargeLaunch& launch) {
  const auto& [stride, padding, dilation, groups] = launch.attributes<ir::Convolution>();
  const Operand input = launch.operand(0);
  const Operand weight = launch.operand(1);
  const auto pair = [&](const std::vector<Dim>& sizes) {
    return kernels::Convolution::Pair{launch.number(sizes[0]), launch.number(sizes[1])};
  };
  kernels::convolution({.dtype = launch.kernel->dtype,
                        .batch = input.size(4),
                        .in_channels = input.size(3),
                        .out_channels = weight.size(4),
                        .groups = launch.number(groups),
                        .in_size = {input.size(2), input.size(1)},
                        .out_size = {launch.result_size(2), launch.result_size(3)},
                        .kernel = {weight.size(2), weight.size(1)},
                        .stride = pair(stride),
                        .padding = pair(padding),
                        .dilation = pair(dilation),
                        .input = input.strided(),
                        .weight = weight.strided(),
                        .out = launch.result()},
                       launch.threads);
}

/// A copy of the weight, and a 1x1 kernel's matmul.
double planar_bytes(const LargestLaunch& launch) {
  const DType dtype = launch.kernel->dtype;
  return (launch.elements(1) * static_cast<double>(size_of(dtype))) +
         kernels::packed_bytes(dtype, launch.elements(1, 3), launch.elements(0, 2));
}

/// Its lanes are output channels, and those of the planar kernels are pixels. So it needs enough
/// filters to fill a good part of a vector, or else so many inputs that gathering their patches
/// would cost more than the idle lanes.
bool suits_channels_last(const ir::Kernel& kernel) {
  constexpr std::int64_t kLeastFilters = 4;
  constexpr std::int64_t kLeastChannels = 16;
  const std::span sizes = std::span(kernel.operands[1].sizes).first(3);
  if (kernel.dtype != f32 ||
      std::ranges::any_of(sizes, [](const lt_number& size) { return size.argument != LT_NONE; }))
    return false;
  const std::int64_t groups = sizes[0].value;
  const std::int64_t outputs = sizes[1].value;
  const std::int64_t inputs = sizes[2].value;
  const bool shares_vectors = inputs == outputs && inputs <= 2 && groups * inputs >= kLeastChannels;
  return outputs >= kLeastFilters || inputs >= kLeastChannels || shares_vectors;
}

/// `sizes_at(i)` gives the output's and the kernel's size in spatial dimension `i`.
template <class Settings, class SizesAt>
std::array<kernels::ConvolutionAxis, 4> axes_of(const LargeLaunch& launch, const Settings& settings,
                                                const Operand& input, const SizesAt& sizes_at) {
  const std::span sizes = input.sizes();
  const std::span strides = input.strided().strides;
  std::array<kernels::ConvolutionAxis, 4> axes{};
  axes[0] = {.in_size = sizes[0], .out_size = sizes[0], .input_stride = strides[0]};
  const std::size_t count = settings.stride.size();
  for (std::size_t i = 0; i < count; ++i) {
    const auto [out_size, kernel] = sizes_at(i);
    axes[axes.size() - count + i] = {.in_size = sizes[1 + i],
                                     .out_size = out_size,
                                     .kernel = kernel,
                                     .stride = launch.number(settings.stride[i]),
                                     .padding = launch.number(settings.padding[i]),
                                     .dilation = launch.number(settings.dilation[i]),
                                     .input_stride = strides[1 + i]};
  }
  return axes;
}

kernels::ChannelsLastConvolution problem_of(const LargeLaunch& launch, const Operand& weight) {
  const auto& settings = launch.attributes<ir::ChannelsLastConvolution>();
  const Operand input = launch.operand(0);
  const kernels::Strided pixels = input.strided();
  kernels::ChannelsLastConvolution problem{.filters = {weight.sizes(), weight.strided().strides},
                                           .transposed = settings.transposed,
                                           .input = static_cast<const float*>(pixels.data),
                                           .channel_stride = pixels.strides.back(),
                                           .out = launch.result<float>(),
                                           .epilogue = launch.epilogue};
  problem.axes = axes_of(launch, settings, input, [&](std::size_t i) {
    return std::pair(launch.result_size(1 + i), weight.sizes()[3 + i]);
  });
  return problem;
}

void channels_last_convolution(const LargeLaunch& launch) {
  const Operand weight = launch.operand(1);
  const kernels::ChannelsLastConvolution problem = problem_of(launch, weight);
  const kernels::Filters& filters = problem.filters;
  const auto* elements = static_cast<const float*>(weight.strided().data);
  const Binding& binding = launch.binding_of(1);
  HostBuffer& buffer = on_host(*binding.buffer);
  const auto key = [&](PackKey::Format format) {
    return weight.key(format, binding.offset, weight.sizes().size());
  };

  const int tile = may_use_winograd(*launch.kernel) ? kernels::winograd_tile(problem) : 0;
  if (tile != 0 && problem.axes[0].out_size > 0) {
    const HostBuffer::Packed transformed = buffer.packed(
        key(tile == 4 ? PackKey::Format::winograd_4x4 : PackKey::Format::winograd_2x2),
        [&] { return kernels::winograd_filters(filters, elements, tile, launch.threads); });
    if (kernels::winograd(problem, tile, *transformed, launch.threads)) return;
  }

  const auto pack = [&] { return kernels::pack_filters(filters, elements, launch.threads); };
  const std::size_t bytes = filters.groups * filters.outputs * filters.depth() * sizeof(float);
  HostBuffer::Lease kept;
  if (has_frozen_filters(*launch.kernel)) {
    kept = buffer.packed_if_room(key(PackKey::Format::filter_panels), bytes, pack);
  } else if (launch.kernel->operands[1].is_parameter) {
    kept = buffer.packed_if_reused(key(PackKey::Format::filter_panels), bytes, pack);
  }
  if (kept.packed) return kernels::convolve(problem, *kept.packed, launch.threads);
  kernels::convolve(problem, elements, launch.threads);
}

/// The packed filters and a copy of the input, or else Winograd's bands.
double channels_last_bytes(const LargestLaunch& launch) {
  constexpr double kWidestVector = 16;
  const std::vector<lt_number>& weight = launch.kernel->operands[1].sizes;
  const bool is_copied = !ir::is_known(launch.kernel->operands[0].strides.back(), 1);
  const double padded = 1 + (kWidestVector / std::max<double>(weight[1].value, 1));
  const double direct =
      ((launch.elements(1) * padded) + (is_copied ? launch.elements(0) : 0)) * sizeof(float);
  if (!may_use_winograd(*launch.kernel)) return direct;
  const auto channels = static_cast<double>(std::max(weight[1].value, weight[2].value));
  return std::max(
      direct, launch.threads * kernels::winograd_working_bytes(channels, launch.result_size(0, 1),
                                                               launch.result_size(0, 2)));
}

void filter_gradient(const LargeLaunch& launch) {
  const auto& settings = launch.attributes<ir::FilterGradient>();
  const Operand input = launch.operand(0);
  const Operand cotangent = launch.operand(1);
  const kernels::Strided x = input.strided();
  const kernels::Strided g = cotangent.strided();
  kernels::FilterGradient problem{.groups = launch.result_size(0),
                                  .outputs = launch.result_size(1),
                                  .inputs = launch.result_size(2),
                                  .cotangent_strides = {g.strides[0]},
                                  .input = static_cast<const float*>(x.data),
                                  .cotangent = static_cast<const float*>(g.data),
                                  .input_channel_stride = x.strides.back(),
                                  .cotangent_channel_stride = g.strides.back(),
                                  .out = launch.result<float>()};
  problem.axes = axes_of(launch, settings, input, [&](std::size_t i) {
    return std::pair(cotangent.sizes()[1 + i], launch.result_size(3 + i));
  });
  std::ranges::copy_backward(g.strides.subspan(1, settings.stride.size()),
                             problem.cotangent_strides.end());
  kernels::filter_gradient(problem, launch.threads);
}

double filter_gradient_bytes(const LargestLaunch& launch) {
  double taps = 1;
  for (std::size_t axis = 3; axis < launch.kernel->results[0].sizes.size(); ++axis)
    taps *= launch.result_size(0, axis);
  return kernels::filter_gradient_bytes(taps, launch.threads);
}

constexpr std::array kEntries = {
    KernelEntry{&prim::convolution, planar_convolution, planar_bytes},
    KernelEntry{.primitive = &prim::channels_last_convolution,
                .run = channels_last_convolution,
                .working_bytes = channels_last_bytes,
                .takes_epilogue = true,
                .suits = suits_channels_last},
    KernelEntry{.primitive = &prim::filter_gradient,
                .run = filter_gradient,
                .working_bytes = filter_gradient_bytes,
                .suits = [](const ir::Kernel& kernel) { return kernel.dtype == f32; }},
};

}  // namespace

std::span<const KernelEntry> convolution_kernels() { return kEntries; }

}  // namespace lt::device
