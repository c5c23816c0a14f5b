#pragma once

#include <lt/lt.h>

#include <filesystem>
#include <string>

namespace classify {

/// ResNet-18, for inference.
class ResNet {
 public:
  /// `weights` is a safetensors file with the names that timm and torchvision use.
  explicit ResNet(const std::filesystem::path& weights);

  /// From normalised images, [batch, 3, height, width], to logits, [batch, classes].
  lt::Tensor operator()(const lt::Tensor& images) const;

 private:
  lt::Tensor block(const std::string& name, const lt::Tensor& x, int stride) const;
  lt::Tensor conv(const std::string& name, const lt::Tensor& x, int stride) const;
  lt::Tensor norm(const std::string& name, const lt::Tensor& x) const;
  lt::Tensor weight(const std::string& name) const;

  lt::NamedTensors weights_;
};

}  // namespace classify
