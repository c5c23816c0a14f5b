#include "neighbour_cases.h"

#include <lt/lt.h>

#include <map>
#include <stdexcept>
#include <vector>

namespace bench {
namespace {

using lt::Tensor;

struct Operands {
  Tensor x, y, weight, bias;
};

using In = const Operands&;
using Operation = Tensor (*)(In);

Tensor chain(const Tensor& x, In in) { return lt::gelu(x + in.bias, lt::Approximate::tanh) + in.y; }

std::map<std::string, Operation> operations() {
  return {
      {"chain", [](In in) { return chain(in.x, in); }},
      {"chain_transposed", [](In in) { return chain(in.x.transpose(0, 1), in); }},
      {"layer_norm",
       [](In in) { return lt::layer_norm(in.x + in.y, in.weight.shape(), in.weight, in.bias); }},
      {"softmax", [](In in) { return lt::softmax(in.x * 0.125 + in.y, -1); }},
      {"softmax_first", [](In in) { return lt::softmax(in.x, 0); }},
      {"sum_first", [](In in) { return lt::sum(in.x, 0); }},
      {"var_first", [](In in) { return lt::var(in.x, 0); }},
      {"sum_all", [](In in) { return lt::sum(in.x * in.x); }},
      {"linear", [](In in) { return lt::linear(in.x, in.weight, in.bias); }},
      {"matmul", [](In in) { return lt::matmul(in.x, in.y); }},
      {"matmul_transposed",
       [](In in) { return lt::matmul(in.x.transpose(0, 1), in.y.transpose(0, 1)); }},
      {"attention", [](In in) { return lt::scaled_dot_product_attention(in.x, in.y, in.y); }},
      {"conv2d", [](In in) { return lt::conv2d(in.x, in.weight, in.bias, 1, /*padding=*/1); }},
      {"max_pool2d", [](In in) { return lt::max_pool2d(in.x, 3, /*stride=*/2, /*padding=*/1); }},
      {"transpose", [](In in) { return in.x.transpose(0, 1).contiguous(); }},
      {"cat_last", [](In in) { return lt::cat({in.x, in.y}, -1); }},
      {"pad_last", [](In in) { return lt::pad(in.x, {3, 5}); }},
      {"roll_last", [](In in) { return lt::roll(in.x, 3, -1); }},
      {"argmax", [](In in) { return lt::argmax(in.x, -1); }},
      {"cumsum", [](In in) { return lt::cumsum(in.x, -1); }},
      {"topk", [](In in) { return lt::topk(in.x, 10).values; }},
      {"embedding", [](In in) { return lt::embedding(in.weight, in.x); }},
      {"gelu", [](In in) { return lt::gelu(in.x); }},
      {"sin", [](In in) { return lt::sin(in.x); }},
      {"flip_last", [](In in) { return lt::flip(in.x, -1); }},
      {"depthwise",
       [](In in) {
         return lt::conv2d(in.x, in.weight, in.bias, 1, /*padding=*/1, 1, in.x.size(1));
       }},
      {"filter",
       [](In in) { return lt::mean(lt::relu(lt::linear(in.x.index({in.y > 0}), in.weight)), 0); }},
      {"unique", [](In in) { return lt::unique(in.x).values; }},
      {"sort", [](In in) { return lt::sort(in.x).values; }},
      {"svdvals", [](In in) { return lt::linalg::svdvals(in.x); }},
      {"randn", [](In in) { return lt::randn(in.x.shape()); }},
  };
}

}  // namespace

Call compile_neighbour(const std::string& name, const lt::NamedTensors& data) {
  const std::map<std::string, Operation> known = operations();
  const auto found = known.find(name.substr(0, name.find(' ')));
  if (found == known.end()) throw std::runtime_error("bench/neighbour_cases.cpp lacks " + name);
  const auto captured = [&](const char* key) {
    return data.contains(key) ? data.at(key) : Tensor();
  };
  std::vector arguments{data.at("x")};
  if (data.contains("y")) arguments.push_back(data.at("y"));
  return compile_for(arguments, [&](const std::vector<Tensor>& traced) {
    return found->second({traced.front(), traced.back(), captured("weight"), captured("bias")});
  });
}

}  // namespace bench
