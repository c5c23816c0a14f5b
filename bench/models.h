#pragma once

// The networks of the speed table, with weights named as in peers/workloads.py.

#include <lt/tensor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data.h"

namespace bench {

class Linear {
 public:
  Linear(Data& data, const std::string& name, std::int64_t in, std::int64_t out);
  lt::Tensor operator()(const lt::Tensor& x) const;

 private:
  lt::Tensor weight_, bias_;
};

class Norm {
 public:
  Norm(Data& data, const std::string& name, std::int64_t width);
  lt::Tensor operator()(const lt::Tensor& x) const;

 private:
  lt::Tensor weight_, bias_;
};

/// Six post-norm BERT layers, and the mean over tokens.
class Encoder {
 public:
  static constexpr std::int64_t width = 384;

  explicit Encoder(Data& data);
  lt::Tensor operator()(lt::Tensor x) const;

 private:
  struct Layer {
    Layer(Data& data, const std::string& name);
    lt::Tensor operator()(const lt::Tensor& x) const;

    Linear query, key, value, output, up, down;
    Norm first_norm, second_norm;
  };

  std::vector<Layer> layers_;
};

/// With each batch norm folded into the convolution before it.
class ResNet18 {
 public:
  explicit ResNet18(Data& data);
  lt::Tensor operator()(const lt::Tensor& images) const;

 private:
  struct Convolution {
    /// `gain` is about the factor by which it scales its input.
    Convolution(Data& data, const std::string& name, std::int64_t in, std::int64_t out,
                std::int64_t size, float gain);
    lt::Tensor operator()(const lt::Tensor& x, int stride) const;

    lt::Tensor weight, bias;
  };

  struct Block {
    Block(Data& data, const std::string& name, std::int64_t in, std::int64_t out);
    lt::Tensor operator()(const lt::Tensor& x) const;

    Convolution first, second;
    std::optional<Convolution> shortcut;  ///< Where the block halves the image.
  };

  Convolution stem_;
  std::vector<Block> blocks_;
  Linear head_;
};

}  // namespace bench
