#include "onnx/operators/windows.h"

#include "onnx/operators/common.h"

namespace lt::onnx {

Windows::Windows(const Call& call, Integers kernel, const Shape& image)
    : kernel(std::move(kernel)),
      stride(call.integers("strides", Integers(image.size(), 1))),
      dilation(call.integers("dilations", Integers(image.size(), 1))) {
  const Shape pads = call.integers("pads", Integers(2 * image.size()));
  require_length(pads.size(), 2 * image.size(), "the list of pads");
  for (const Integers* list : {&this->kernel, &stride, &dilation}) {
    require_length(list->size(), image.size(), "each list for the spatial dimensions");
    if (std::ranges::any_of(*list, [](std::int64_t size) { return size < 1; }))
      fail(ErrorKind::value, "the kernel, the strides and the dilations must be positive");
  }
  before = part_of(pads, 0, rank());
  after = part_of(pads, rank(), 2 * rank());
  const std::string mode = call.text("auto_pad");
  for (std::int64_t i = 0; i < rank() && mode.starts_with("SAME"); ++i) {
    const Dim total = max(extent(i) - 1 - (image[i] - 1) % stride[i], 0);
    before[i] = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    after[i] = total - before[i];
  }
}

std::optional<Integers> Windows::symmetric_padding() const {
  Integers padding;
  for (std::int64_t i = 0; i < rank(); ++i) {
    if (!before[i].is_constant() || !surely_equal(before[i], after[i]) || before[i] < 0) return {};
    padding.push_back(before[i].value());
  }
  return padding;
}

Tensor Windows::unfolded(Tensor x) const {
  const std::int64_t first = x.rank() - rank();
  for (std::int64_t i = 0; i < rank(); ++i)
    x = x.unfold(first + i, extent(i), stride[i]).slice(-1, {}, {}, dilation[i]);
  return x;
}

Shape image_of(const Tensor& x) {
  require_rank(x, 3, max_rank);
  return part_of(x.shape(), 2, x.rank());
}

Tensor convolved(const Call& call, const Tensor& x, const Tensor& weight,
                 const std::optional<Tensor>& bias) {
  if (x.rank() > 5) fail(ErrorKind::unsupported, "it has more than three spatial dimensions");
  require_rank(weight, x.rank());
  const Integers sizes = weight.sizes();
  const Windows windows(call, {sizes.begin() + std::min<std::int64_t>(x.rank(), 2), sizes.end()},
                        image_of(x));
  const std::optional<Integers> padding = windows.symmetric_padding();
  const auto convolve = std::array{conv1d, conv2d, conv3d}[windows.rank() - 1];
  return convolve(padding ? x : padded(x, windows.before, windows.after), weight, bias,
                  windows.stride, padding.value_or(Integers{0}), windows.dilation,
                  call.integer("group", 1));
}

}  // namespace lt::onnx
