#include "onnx/operators/common.h"
#include "onnx/operators/integer_products.h"
#include "onnx/operators/windows.h"
#include "onnx/patterns.h"

namespace lt::onnx {
namespace {

Tensor with_bias(const Tensor& x, const std::optional<Tensor>& bias) {
  return bias ? x + along(*bias, 1, x.rank()) : x;
}

Values convolution(const Call& call) {
  if (const std::optional<Tensor> sums = convolution_of_codes(call)) {
    if (call.has(2))
      frontend::require_equal(product(call[2].shape()), sums->dim(1),
                              "there must be a bias for each filter");
    return with_bias(*sums, call.optional(2));
  }
  Value result(convolved(call, call[0], call[1], call.optional(2)));
  if (call.value(1).is_constant && (!call.has(2) || call.value(2).is_constant)) {
    note_convolution(result, call[1], call.optional(2),
                     [call](const Tensor& weight, const Tensor& bias) {
                       return convolved(call, call[0], weight, bias);
                     });
  }
  return result;
}

Values transposed_convolution(const Call& call) {
  const Tensor x = call[0];
  const Shape image = image_of(x);
  if (x.rank() > 5) fail(ErrorKind::unsupported, "it has more than three spatial dimensions");
  require_rank(call[1], x.rank());
  const Integers sizes = call[1].sizes();
  const Windows windows(call, {sizes.begin() + 2, sizes.end()}, image);
  const Integers extra = call.integers("output_padding", Integers(image.size()));
  require_length(extra.size(), image.size(), "the output padding");
  Shape wanted = call.integers("output_shape");
  if (std::ssize(wanted) == x.rank()) wanted = part_of(wanted, 2, x.rank());
  const std::string mode = call.text("auto_pad");
  if (wanted.empty() && mode.starts_with("SAME")) {
    for (std::int64_t i = 0; i < windows.rank(); ++i)
      wanted.push_back(image[i] * windows.stride[i]);
  }
  if (!wanted.empty()) require_length(wanted.size(), image.size(), "the output shape");

  const auto convolve =
      std::array{conv_transpose1d, conv_transpose2d, conv_transpose3d}[windows.rank() - 1];
  // With the same padding on both sides, the bias and what follows are the kernel's epilogue.
  const std::optional<Integers> padding = windows.symmetric_padding();
  const auto is_within = [](std::int64_t amount, std::int64_t stride) {
    return amount >= 0 && amount < stride;
  };
  if (wanted.empty() && padding && std::ranges::equal(extra, windows.stride, is_within)) {
    const std::optional<Tensor> bias = call.has(2) ? std::optional(widened(call[2])) : std::nullopt;
    return convolve(widened(x), widened(call[1]), bias, windows.stride, *padding, extra,
                    call.integer("group", 1), windows.dilation)
        .to(x.dtype());
  }
  const Tensor whole = convolve(widened(x), widened(call[1]), {}, windows.stride, 0, 0,
                                call.integer("group", 1), windows.dilation);
  Shape before;
  Shape after;
  for (std::int64_t i = 0; i < windows.rank(); ++i) {
    const Dim length = wanted.empty()
                           ? whole.dim(2 + i) + extra[i] - windows.before[i] - windows.after[i]
                           : wanted[i];
    const Dim cut = max(whole.dim(2 + i) + extra[i] - length, 0);
    const Dim share = mode == "SAME_UPPER" ? cut / 2 : cut - cut / 2;
    before.push_back(wanted.empty() ? -windows.before[i] : -share);
    after.push_back(length - whole.dim(2 + i) - before.back());
  }
  return with_bias(padded(whole, before, after), call.optional(2)).to(x.dtype());
}

/// Samples each tap where its offset puts it, and multiplies the samples with the filters.
Values deformable_convolution(const Call& call) {
  // In f64, since `grid_sample` takes coordinates as shares of the image, and in f32 a whole pixel
  // does not come back from that as one.
  const Tensor x = call[0].to(f64);
  const Tensor weight = widened(call[1]);
  const Shape image = image_of(x);
  require_rank(weight, x.rank());
  const Integers sizes = weight.sizes();
  const Windows windows(call, {sizes.begin() + 2, sizes.end()}, image);
  const std::int64_t rank = windows.rank();
  const Shape output = image_of(call[2]);
  require_length(output.size(), rank, "the image of offsets");
  const Dim batch = x.dim(0) * call.integer("offset_group", 1);
  const Dim taps = product(windows.kernel);
  const Tensor offsets =
      call[2].to(f64).reshape(joined(joined({batch}, windows.kernel), joined({rank}, output)));
  std::vector<Tensor> coordinates;
  for (std::int64_t i = rank; i-- > 0;) {
    const Tensor offset = offsets.select(1 + rank, i);
    const Tensor place =
        along(arange(windows.kernel[i]) * windows.dilation[i], 1 + i, offset.rank()) +
        along(arange(output[i]) * windows.stride[i] - windows.before[i], 1 + rank + i,
              offset.rank());
    coordinates.push_back(((offset + place) * 2 + 1) / image[i] - 1);
  }
  Shape grid = {batch, taps, product(output), rank};
  if (rank == 3) grid.insert(grid.begin() + 1, 1);
  const Dim channels = x.dim(1) / call.integer("offset_group", 1);
  Tensor samples =
      grid_sample(x.reshape(joined({batch, channels}, image)), stack(coordinates, -1).reshape(grid))
          .reshape({batch, channels, taps, product(output)})
          .to(weight.dtype());
  if (call.has(4)) samples = samples * call[4].reshape({batch, 1, taps, product(output)});
  const Dim groups = call.integer("group", 1);
  const Dim depth = weight.dim(1) * taps;
  const Tensor sums = matmul(weight.reshape({groups, weight.dim(0) / groups, depth}),
                             samples.reshape({x.dim(0), groups, depth, product(output)}));
  return with_bias(sums.reshape(joined({x.dim(0), weight.dim(0)}, output)), call.optional(3))
      .to(call[0].dtype());
}

Values columns_to_image(const Call& call) {
  const Tensor x = call[0];
  require_rank(x, 3);
  const Shape image = call.counts(1);
  const Windows windows(call, call.integers(2), image);
  Shape room;
  Shape before;
  Shape after;
  for (std::int64_t i = 0; i < windows.rank(); ++i) {
    room.push_back(image[i] + windows.before[i] + windows.after[i]);
    before.push_back(-windows.before[i]);
    after.push_back(-windows.after[i]);
  }
  const Dim taps = product(windows.kernel);
  const Tensor places =
      windows.unfolded(arange(product(room)).view(room)).reshape({x.dim(2), taps}).t().flatten();
  const Shape planes = {x.dim(0), x.dim(1) / taps};
  const Tensor sums = index_add(zeros(joined(planes, {product(room)}), x.dtype()), 2, places,
                                x.reshape(joined(planes, {places.dim(0)})));
  return padded(sums.reshape(joined(planes, room)), before, after);
}

Values causal_convolution(const Call& call) {
  const Tensor x = call[0];
  require_rank(x, 3);
  const std::int64_t dilation = call.integer("dilation", 1);
  const Dim history = (call[1].dim(2) - 1) * dilation;
  const Tensor whole = call.has(3) ? cat({call[3], x}, 2) : padded(x, {history}, {0});
  const Tensor sums = conv1d(whole, call[1], call.optional(2), 1, 0, dilation, x.dim(1));
  return {call.text("activation", "none") == "none" ? sums : silu(sums),
          whole.narrow(2, x.dim(2), history)};
}

constexpr std::array kOperators = {
    Operator{"CausalConvWithState", causal_convolution, "dilation activation=none|silu|swish"},
    Operator{"Col2Im", columns_to_image, "dilations pads strides"},
    Operator{
        "Conv", convolution,
        "dilations group kernel_shape pads strides auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER"},
    Operator{"ConvTranspose", transposed_convolution,
             "dilations group kernel_shape pads strides output_padding output_shape "
             "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER"},
    Operator{"DeformConv", deformable_convolution,
             "dilations group kernel_shape offset_group pads strides"},
};

}  // namespace

std::span<const Operator> convolution_operators() { return kOperators; }

}  // namespace lt::onnx
