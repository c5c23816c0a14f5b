#include "resnet.h"

namespace classify {

using lt::Tensor;

ResNet::ResNet(const std::filesystem::path& weights) : weights_(lt::load(weights)) {}

Tensor ResNet::operator()(const Tensor& images) const {
  Tensor x = lt::relu(norm("bn1", conv("conv1", images, /*stride=*/2)));
  x = lt::max_pool2d(x, /*kernel_size=*/3, /*stride=*/2, /*padding=*/1);
  for (int stage = 1; stage <= 4; ++stage) {
    const std::string layer = "layer" + std::to_string(stage);
    x = block(layer + ".0", x, /*stride=*/stage == 1 ? 1 : 2);
    x = block(layer + ".1", x, /*stride=*/1);
  }
  return lt::linear(lt::mean(x, {2, 3}), weight("fc.weight"), weight("fc.bias"));
}

Tensor ResNet::block(const std::string& name, const Tensor& x, int stride) const {
  const Tensor inner = lt::relu(norm(name + ".bn1", conv(name + ".conv1", x, stride)));
  const Tensor residual = norm(name + ".bn2", conv(name + ".conv2", inner, 1));
  const Tensor shortcut =
      stride == 1 ? x : norm(name + ".downsample.1", conv(name + ".downsample.0", x, stride));
  return lt::relu(residual + shortcut);
}

Tensor ResNet::conv(const std::string& name, const Tensor& x, int stride) const {
  const Tensor filters = weight(name + ".weight");
  return lt::conv2d(x, filters, /*bias=*/{}, stride, /*padding=*/filters.size(-1) / 2);
}

Tensor ResNet::norm(const std::string& name, const Tensor& x) const {
  return lt::batch_norm(x, weight(name + ".running_mean"), weight(name + ".running_var"),
                        weight(name + ".weight"), weight(name + ".bias"));
}

Tensor ResNet::weight(const std::string& name) const { return weights_.at(name).to(lt::f32); }

}  // namespace classify
