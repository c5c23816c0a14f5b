#include "onnx/operators/common.h"
#include "onnx/operators/windows.h"

namespace lt::onnx {
namespace {

class Pooling {
 public:
  explicit Pooling(const Call& call)
      : x_(call[0]),
        windows_(call, call.integers("kernel_shape"), image_of(x_)),
        rounds_up_(call.flag("ceil_mode") && call.text("auto_pad", "NOTSET") == "NOTSET") {}

  const Windows& windows() const { return windows_; }
  bool rounds_up() const { return rounds_up_; }
  Dims kernel_axes() const { return axes_from(-windows_.rank(), 0); }

  /// The padding, if the library's own pooling takes it.
  std::optional<Integers> plain_padding() const {
    const auto is_small = [](std::int64_t amount, std::int64_t kernel) {
      return amount <= kernel / 2;
    };
    const std::optional<Integers> padding = windows_.symmetric_padding();
    return padding && windows_.rank() <= 3 &&
                   std::ranges::equal(*padding, windows_.kernel, is_small)
               ? padding
               : std::nullopt;
  }

  /// The windows of `x`, with `padding` around it, and `beyond` where the last one passes that too.
  Tensor unfolded(const Tensor& x, const Scalar& padding, const Scalar& beyond) const {
    const Tensor whole = padded(x, windows_.before, windows_.after, padding);
    if (!rounds_up_) return windows_.unfolded(whole);
    Shape overhang;
    for (std::int64_t i = 0; i < windows_.rank(); ++i) {
      const Dim length = whole.dim(i - windows_.rank());
      const Dim stride = windows_.stride[i];
      // No window starts in the padding after the image.
      const Dim last = min((length - windows_.extent(i) + stride - 1) / stride,
                           (length - windows_.after[i] - 1) / stride);
      overhang.push_back(last * stride + windows_.extent(i) - length);
    }
    return windows_.unfolded(padded(whole, std::vector<Dim>(overhang.size()), overhang, beyond));
  }

 private:
  Tensor x_;
  Windows windows_;
  bool rounds_up_;
};

/// Each element's number in the whole tensor, with the image in row-major or column-major order.
Tensor positions_in(const Tensor& x, bool column_major) {
  Integers order = axes_from(0, x.rank());
  Shape shape = x.shape();
  if (column_major) {
    std::reverse(order.begin() + 2, order.end());
    std::reverse(shape.begin() + 2, shape.end());
  }
  return arange(product(shape)).view(shape).permute(order);
}

Values max_pool(const Call& call) {
  const Tensor x = call[0];
  const Pooling pooling(call);
  const Windows& windows = pooling.windows();
  if (const std::optional<Integers> padding = pooling.plain_padding(); padding && !call.wants(1))
    return std::array{max_pool1d, max_pool2d, max_pool3d}[windows.rank() - 1](
        x, windows.kernel, windows.stride, *padding, windows.dilation, pooling.rounds_up());
  const Tensor all = pooling.unfolded(x, lowest_of(x.dtype()), lowest_of(x.dtype()));
  const Tensor largest = amax(all, pooling.kernel_axes());
  if (!call.wants(1)) return largest;
  const Tensor positions =
      pooling.unfolded(positions_in(x, call.flag("storage_order")), -1, -1).flatten(x.rank());
  const Tensor is_largest =
      (all.flatten(x.rank()) == largest.unsqueeze(-1)) | isnan(all.flatten(x.rank()));
  return {largest, gather(positions, -1,
                          argmax((is_largest & (positions >= 0)).to(i32), -1, /*keepdim=*/true))
                       .select(-1, 0)};
}

Values average_pool(const Call& call) {
  const Tensor x = call[0];
  const Pooling pooling(call);
  const Windows& windows = pooling.windows();
  const bool counts_padding = call.flag("count_include_pad");
  if (const std::optional<Integers> padding = pooling.plain_padding();
      padding && std::ranges::count(windows.dilation, 1) == windows.rank())
    return std::array{avg_pool1d, avg_pool2d, avg_pool3d}[windows.rank() - 1](
        x, windows.kernel, windows.stride, *padding, pooling.rounds_up(), counts_padding);
  const Tensor counts =
      sum(pooling.unfolded(ones(image_of(x)), counts_padding ? 1 : 0, 0), pooling.kernel_axes());
  return (sum(pooling.unfolded(widened(x), 0, 0), pooling.kernel_axes()) / counts).to(x.dtype());
}

Values norm_pool(const Call& call) {
  const Pooling pooling(call);
  return linalg::vector_norm(pooling.unfolded(call[0], 0, 0), call.real("p", 2),
                             pooling.kernel_axes());
}

Dims image_axes(const Tensor& x) { return axes_from(2, 2 + std::ssize(image_of(x))); }

Values global_average(const Call& call) {
  return mean(call[0], image_axes(call[0]), /*keepdim=*/true);
}
Values global_max(const Call& call) { return amax(call[0], image_axes(call[0]), /*keepdim=*/true); }
Values global_norm(const Call& call) {
  return linalg::vector_norm(call[0], call.real("p", 2), image_axes(call[0]), /*keepdim=*/true);
}

/// The indices are those in the result, as MaxPool gives them. The standard's own case reads them
/// in the smallest image that pools to the input instead.
Values unpooled(const Call& call) {
  const Tensor x = call[0];
  const Windows windows(call, call.integers("kernel_shape"), image_of(x));
  Shape shape = x.shape();
  for (std::int64_t i = 0; i < windows.rank(); ++i)
    shape[2 + i] = (shape[2 + i] - 1) * windows.stride[i] + windows.kernel[i] - windows.before[i] -
                   windows.after[i];
  const Shape asked = call.has(2) ? call.counts(2) : shape;
  require_length(asked.size(), shape.size(), "the output shape");
  if (!call.is_from_runtime())
    refuse_unless_equal(product(asked), product(shape),
                        "implementations differ unless the output has as many elements as the "
                        "smallest that pools to the input");
  return scatter(zeros({product(asked)}, x.dtype()), 0, call[1].flatten(), x.flatten()).view(asked);
}

constexpr std::array kOperators = {
    Operator{"AveragePool", average_pool,
             "ceil_mode count_include_pad dilations kernel_shape pads strides "
             "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER"},
    Operator{"LpPool", norm_pool,
             "ceil_mode p dilations kernel_shape pads strides "
             "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER"},
    Operator{"MaxPool", max_pool,
             "ceil_mode storage_order dilations kernel_shape pads strides "
             "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER"},
    Operator{"GlobalAveragePool", global_average},
    Operator{"GlobalLpPool", global_norm, "p"},
    Operator{"GlobalMaxPool", global_max},
    Operator{"MaxUnpool", unpooled, "kernel_shape pads strides"},
};

}  // namespace

std::span<const Operator> pooling_operators() { return kOperators; }

}  // namespace lt::onnx
