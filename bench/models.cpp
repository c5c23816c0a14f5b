#include "models.h"

#include <lt/lt.h>

#include <cmath>

namespace bench {
namespace {

using lt::Tensor;

constexpr int encoder_depth = 6;
constexpr std::int64_t encoder_heads = 12;
constexpr std::int64_t encoder_hidden = 1536;

// Gains that keep ResNet's activations near 1.
constexpr float before_relu = 1.4F;
constexpr float before_sum_or_pool = 0.5F;

float deviation_for(std::int64_t terms) { return 1 / std::sqrt(static_cast<float>(terms)); }

}  // namespace

Linear::Linear(Data& data, const std::string& name, std::int64_t in, std::int64_t out)
    : weight_(data.normal(name + "_weight", {out, in}, deviation_for(in))),
      bias_(data.normal(name + "_bias", {out}, 0.1F)) {}

Tensor Linear::operator()(const Tensor& x) const { return lt::linear(x, weight_, bias_); }

Norm::Norm(Data& data, const std::string& name, std::int64_t width)
    : weight_(data.normal(name + "_weight", {width})),
      bias_(data.normal(name + "_bias", {width}, 0.1F)) {}

Tensor Norm::operator()(const Tensor& x) const {
  return lt::layer_norm(x, weight_.shape(), weight_, bias_);
}

Encoder::Layer::Layer(Data& data, const std::string& name)
    : query(data, name + "_query", width, width),
      key(data, name + "_key", width, width),
      value(data, name + "_value", width, width),
      output(data, name + "_output", width, width),
      up(data, name + "_up", width, encoder_hidden),
      down(data, name + "_down", encoder_hidden, width),
      first_norm(data, name + "_first_norm", width),
      second_norm(data, name + "_second_norm", width) {}

Tensor Encoder::Layer::operator()(const Tensor& x) const {
  const auto by_head = [](const Tensor& t) {
    return t.view({t.dim(0), t.dim(1), encoder_heads, width / encoder_heads}).transpose(1, 2);
  };
  const Tensor context =
      lt::scaled_dot_product_attention(by_head(query(x)), by_head(key(x)), by_head(value(x)));
  const Tensor y = first_norm(output(context.transpose(1, 2).reshape(x.shape())) + x);
  return second_norm(down(lt::gelu(up(y))) + y);
}

Encoder::Encoder(Data& data) {
  layers_.reserve(encoder_depth);
  for (int i = 0; i < encoder_depth; ++i) layers_.emplace_back(data, "layer" + std::to_string(i));
}

Tensor Encoder::operator()(Tensor x) const {
  for (const Layer& layer : layers_) x = layer(x);
  return lt::mean(x, 1);
}

ResNet18::Convolution::Convolution(Data& data, const std::string& name, std::int64_t in,
                                   std::int64_t out, std::int64_t size, float gain)
    : weight(data.normal(name + "_weight", {out, in, size, size},
                         gain * deviation_for(in * size * size))),
      bias(data.normal(name + "_bias", {out}, 0.1F)) {}

Tensor ResNet18::Convolution::operator()(const Tensor& x, int stride) const {
  return lt::conv2d(x, weight, bias, stride, /*padding=*/weight.size(-1) / 2);
}

ResNet18::Block::Block(Data& data, const std::string& name, std::int64_t in, std::int64_t out)
    : first(data, name + "_first", in, out, 3, before_relu),
      second(data, name + "_second", out, out, 3, before_sum_or_pool) {
  if (in != out) shortcut = Convolution(data, name + "_shortcut", in, out, 1, before_relu);
}

Tensor ResNet18::Block::operator()(const Tensor& x) const {
  const int stride = shortcut ? 2 : 1;
  const Tensor residual = second(lt::relu(first(x, stride)), 1);
  return lt::relu(residual + (shortcut ? (*shortcut)(x, stride) : x));
}

ResNet18::ResNet18(Data& data)
    : stem_(data, "stem", 3, 64, 7, before_sum_or_pool), head_(data, "head", 512, 1000) {
  std::int64_t in = 64;
  for (const std::int64_t out : {64, 64, 128, 128, 256, 256, 512, 512}) {
    blocks_.emplace_back(data, "block" + std::to_string(blocks_.size()), in, out);
    in = out;
  }
}

Tensor ResNet18::operator()(const Tensor& images) const {
  Tensor x = lt::relu(stem_(images, /*stride=*/2));
  x = lt::max_pool2d(x, /*kernel_size=*/3, /*stride=*/2, /*padding=*/1);
  for (const Block& block : blocks_) x = block(x);
  return head_(lt::mean(x, {2, 3}));
}

}  // namespace bench
