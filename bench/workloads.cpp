#include "workloads.h"

#include <lt/lt.h>

#include <cmath>
#include <cstdint>
#include <utility>

namespace bench {
namespace {

using lt::Tensor;

/// Compiles `body` for exactly the sizes of `arguments`, as the peers do.
template <class Body>
Call compile_for(const std::vector<Tensor>& arguments, Body body) {
  std::vector<lt::Spec> specs;
  specs.reserve(arguments.size());
  for (const Tensor& argument : arguments) specs.push_back({argument.dtype(), argument.shape()});
  return {lt::compile(std::move(body), specs), arguments};
}

class Linear {
 public:
  Linear(Data& data, const std::string& name, std::int64_t in, std::int64_t out)
      : weight_(data.normal(name + "_weight", {out, in}, 1 / std::sqrt(static_cast<float>(in)))),
        bias_(data.normal(name + "_bias", {out}, 0.1F)) {}

  Tensor operator()(const Tensor& x) const { return lt::linear(x, weight_, bias_); }

 private:
  Tensor weight_;
  Tensor bias_;
};

class Norm {
 public:
  Norm(Data& data, const std::string& name, std::int64_t width)
      : weight_(data.normal(name + "_weight", {width})),
        bias_(data.normal(name + "_bias", {width}, 0.1F)) {}

  Tensor operator()(const Tensor& x) const {
    return lt::layer_norm(x, weight_.shape(), weight_, bias_);
  }

 private:
  Tensor weight_;
  Tensor bias_;
};

/// A post-norm BERT layer.
class EncoderLayer {
 public:
  static constexpr std::int64_t width = 384;
  static constexpr std::int64_t heads = 12;
  static constexpr std::int64_t hidden = 1536;

  EncoderLayer(Data& data, const std::string& name)
      : query_(data, name + "_query", width, width),
        key_(data, name + "_key", width, width),
        value_(data, name + "_value", width, width),
        output_(data, name + "_output", width, width),
        up_(data, name + "_up", width, hidden),
        down_(data, name + "_down", hidden, width),
        first_norm_(data, name + "_first_norm", width),
        second_norm_(data, name + "_second_norm", width) {}

  Tensor operator()(const Tensor& x) const {
    const auto by_head = [](const Tensor& t) {
      return t.view({t.dim(0), t.dim(1), heads, width / heads}).transpose(1, 2);
    };
    const Tensor context =
        lt::scaled_dot_product_attention(by_head(query_(x)), by_head(key_(x)), by_head(value_(x)));
    const Tensor y = first_norm_(output_(context.transpose(1, 2).reshape(x.shape())) + x);
    return second_norm_(down_(lt::gelu(up_(y))) + y);
  }

 private:
  Linear query_, key_, value_, output_, up_, down_;
  Norm first_norm_, second_norm_;
};

Call chain(Data& data, std::int64_t rows, std::int64_t columns) {
  const Tensor bias = data.normal("bias", {columns});
  return compile_for({data.normal("x", {rows, columns}), data.normal("r", {rows, columns})},
                     [&](const Tensor& x, const Tensor& r) {
                       return lt::gelu(x + bias, lt::Approximate::tanh) + r;
                     });
}

Call layer_norm(Data& data) {
  const Norm norm(data, "norm", 768);
  return compile_for({data.normal("x", {512, 768}), data.normal("r", {512, 768})},
                     [&](const Tensor& x, const Tensor& r) { return norm(x + r); });
}

Call softmax(Data& data) {
  return compile_for(
      {data.normal("x", {12, 256, 256}), data.normal("mask", {256})},
      [](const Tensor& x, const Tensor& mask) { return lt::softmax(x * 0.125 + mask, -1); });
}

Call tiny(Data& data) {
  const Linear first(data, "first", 64, 64);
  const Linear second(data, "second", 64, 64);
  const Linear third(data, "third", 64, 10);
  return compile_for({data.normal("x", {1, 64})}, [&](const Tensor& x) {
    return lt::softmax(third(lt::relu(second(lt::relu(first(x))))), -1);
  });
}

Call filter(Data& data) {
  constexpr std::int64_t rows = 65536;
  return {compile_filter(data, rows),
          {data.normal("x", {rows, filter_width}), data.uniform("score", {rows})}};
}

Call unique(Data& data) {
  constexpr std::int64_t limit = 1000;
  return compile_for({data.integers("x", {1 << 20}, limit)}, [&](const Tensor& x) {
    const lt::Unique found = lt::unique(x);
    return std::vector{found.values, found.counts, lt::bincount(x, {}, 0, limit)};
  });
}

Call svd(Data& data, std::int64_t batch, std::int64_t size) {
  return compile_for({data.normal("x", {batch, size, size})}, [](const Tensor& x) {
    const auto [u, s, vh] = lt::linalg::svd(x, /*full_matrices=*/false);
    return std::vector{u, s, vh};
  });
}

Call encoder(Data& data, std::int64_t batch, std::int64_t tokens) {
  constexpr int depth = 6;
  std::vector<EncoderLayer> layers;
  layers.reserve(depth);
  for (int i = 0; i < depth; ++i) layers.emplace_back(data, "layer" + std::to_string(i));
  return compile_for({data.normal("x", {batch, tokens, EncoderLayer::width})}, [&](Tensor x) {
    for (const EncoderLayer& layer : layers) x = layer(x);
    return lt::mean(x, 1);
  });
}

}  // namespace

lt::Function compile_filter(Data& data, const lt::Dim& rows) {
  const Tensor weight = data.normal("weight", {filter_width, filter_width},
                                    1 / std::sqrt(static_cast<float>(filter_width)));
  return lt::compile(
      [&](const Tensor& x, const Tensor& score) {
        return lt::mean(lt::relu(lt::linear(x.index({score > 0.95}), weight)), 0);
      },
      {{lt::f32, {rows, filter_width}}, {lt::f32, {rows}}});
}

std::vector<Workload> workloads() {
  return {
      {"chain_small", [](Data& data) { return chain(data, 128, 1536); }},
      {"chain_large", [](Data& data) { return chain(data, 4096, 4096); }},
      {"layer_norm", layer_norm},
      {"softmax", softmax},
      {"tiny", tiny},
      {"filter", filter},
      {"unique", unique},
      {"svd_8x9", [](Data& data) { return svd(data, 8, 9); }},
      {"svd_4096x9", [](Data& data) { return svd(data, 4096, 9); }},
      {"svd_65536x3", [](Data& data) { return svd(data, 65536, 3); }},
      {"svd_256x32", [](Data& data) { return svd(data, 256, 32); }},
      {"svd_8x256", [](Data& data) { return svd(data, 8, 256); }},
      {"encoder_1x16", [](Data& data) { return encoder(data, 1, 16); }},
      {"encoder_1x128", [](Data& data) { return encoder(data, 1, 128); }},
      {"encoder_8x128", [](Data& data) { return encoder(data, 8, 128); }},
  };
}

}  // namespace bench
