#include "workloads.h"

#include <lt/lt.h>

#include <cmath>
#include <cstdint>

#include "models.h"

namespace bench {
namespace {

using lt::Tensor;

Call chain(Data& data, std::int64_t rows, std::int64_t columns) {
  const Tensor bias = data.normal("bias", {columns});
  return compile_for({data.normal("x", {rows, columns}), data.normal("r", {rows, columns})},
                     [&](const Tensor& x, const Tensor& r) {
                       return lt::gelu(x + bias, lt::Approximate::tanh) + r;
                     });
}

Call layer_norm(Data& data, std::int64_t rows, std::int64_t columns) {
  const Norm norm(data, "norm", columns);
  return compile_for({data.normal("x", {rows, columns}), data.normal("r", {rows, columns})},
                     [&](const Tensor& x, const Tensor& r) { return norm(x + r); });
}

Call softmax(Data& data) {
  return compile_for(
      {data.normal("x", {12, 256, 256}), data.normal("mask", {256})},
      [](const Tensor& x, const Tensor& mask) { return lt::softmax(x * 0.125 + mask, -1); });
}

Call views(Data& data) {
  return compile_for({data.normal("x", {2048, 512})}, [](const Tensor& x) {
    const Tensor y = x * 2;
    const std::vector<Tensor> parts = y.split_with_sizes({384, 128}, 1);
    parts[1].add_(1);
    parts[0].slice(1, {}, {}, /*step=*/2).mul_(0.5);
    return lt::sum(lt::roll(y, 3, 0) + y, -1);
  });
}

Call tiny(Data& data) {
  const Linear first(data, "first", 64, 64);
  const Linear second(data, "second", 64, 64);
  const Linear third(data, "third", 64, 10);
  return compile_for({data.normal("x", {1, 64})}, [&](const Tensor& x) {
    return lt::softmax(third(lt::relu(second(lt::relu(first(x))))), -1);
  });
}

Call one_hot_mlp(Data& data) {
  constexpr std::int64_t length = 256;
  constexpr std::int64_t classes = 6;
  const Linear first(data, "first", length * classes, 1024);
  const Linear second(data, "second", 1024, 32000);
  return compile_for({data.integers("x", {1, length}, classes)}, [&](const Tensor& x) {
    return second(first(lt::one_hot(x, classes).flatten(1).to(lt::f32)));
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
  return compile_for({data.normal("x", {batch, tokens, Encoder::width})}, Encoder(data));
}

Call resnet18(Data& data) {
  return compile_for({data.normal("x", {1, 3, 224, 224})}, ResNet18(data));
}

}  // namespace

lt::Function compile_filter(Data& data, const lt::Dim& rows) {
  const Tensor weight = data.normal("weight", {filter_width, filter_width},
                                    1 / std::sqrt(static_cast<float>(filter_width)));
  return lt::compile(
      [&](const Tensor& x, const Tensor& score) {
        return lt::mean(lt::relu(lt::linear(x.index({score > 0.95}), weight)), 0);
      },
      {{lt::f32, {rows, filter_width}}, {lt::f32, {rows}}}, {.device = weight.device()});
}

std::vector<Workload> workloads() {
  return {
      {"chain_small", [](Data& data) { return chain(data, 128, 1536); }},
      {"chain_large", [](Data& data) { return chain(data, 4096, 4096); }},
      {"layer_norm", [](Data& data) { return layer_norm(data, 512, 768); }},
      {"softmax", softmax},
      {"views", views},
      {"tiny", tiny},
      {"one_hot_mlp", one_hot_mlp},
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
      {"resnet18", resnet18},
  };
}

std::vector<Workload> large_workloads() {
  return {
      {"chain_16384x4096", [](Data& data) { return chain(data, 16384, 4096); }},
      {"layer_norm_16384x4096", [](Data& data) { return layer_norm(data, 16384, 4096); }},
  };
}

}  // namespace bench
