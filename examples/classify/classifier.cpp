#include "classifier.h"

#include <lt/lt.h>

#include <algorithm>
#include <cstddef>

#include "crop.h"
#include "resnet.h"

namespace classify {
namespace {

using lt::Tensor;

lt::Shape crop_shape(const Config& config) { return {config.side, config.side, Photo::channels}; }

lt::Function compile(const ResNet& resnet, const Config& config, std::int64_t top) {
  const Tensor mean = lt::tensor(config.mean);
  const Tensor deviation = lt::tensor(config.deviation);
  const auto predict = [&](const Tensor& crop) {
    const Tensor image = ((crop / 255 - mean) / deviation).permute({2, 0, 1}).contiguous();
    const Tensor logits = resnet(image.unsqueeze(0))[0];
    const auto [probabilities, classes] =
        lt::topk(lt::softmax(logits, 0), std::min(top, logits.size(0)));
    return std::vector{logits, probabilities, classes};
  };
  return lt::compile(predict, {lt::Spec{lt::f32, crop_shape(config)}});
}

}  // namespace

Classifier::Classifier(const std::filesystem::path& folder, std::int64_t top)
    : config_(read_config(folder / "config.json")),
      labels_(read_labels(folder / "labels.json")),
      model_(compile(ResNet(folder / "model.safetensors"), config_, top)) {}

Prediction Classifier::operator()(const Photo& photo) const {
  const std::vector<float> crop = centre_crop(photo, config_.side, config_.crop_fraction);
  const std::vector<Tensor> results = model_({lt::tensor(crop, crop_shape(config_))});
  const auto probabilities = results[1].to_vector<float>();
  const auto classes = results[2].to_vector<std::int64_t>();

  Prediction prediction{results[0].to_vector<float>(), {}};
  for (std::size_t i = 0; i < classes.size(); ++i) {
    const std::string number = std::to_string(classes[i]);
    const auto label = labels_.find(number);
    prediction.top.push_back(
        {label == labels_.end() ? "class " + number : label->second, probabilities[i]});
  }
  return prediction;
}

}  // namespace classify
