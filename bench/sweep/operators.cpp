#include "operators.h"

#include <lt/lt.h>

#include <map>
#include <stdexcept>

namespace bench {
namespace {

using lt::Tensor;
using In = const Arguments&;

template <class T>
T lookup(const std::map<std::string, T>& table, const std::string& name) {
  const auto found = table.find(name);
  if (found == table.end()) throw std::runtime_error("bench/sweep/operators.cpp lacks " + name);
  return found->second;
}

lt::Padding padding(const std::string& name) {
  using enum lt::Padding;
  return lookup<lt::Padding>(
      {{"constant", constant}, {"reflect", reflect}, {"replicate", replicate}}, name);
}

lt::Interpolation interpolation(const std::string& name) {
  using enum lt::Interpolation;
  return lookup<lt::Interpolation>({{"nearest", nearest},
                                    {"linear", linear},
                                    {"bilinear", bilinear},
                                    {"trilinear", trilinear},
                                    {"bicubic", bicubic}},
                                   name);
}

/// `name` is the operator's in lt too, and the arguments are expressions in the `Arguments` `a`.
#define OPERATOR(name, ...) {#name, [](In a) -> Tensor { return lt::name(__VA_ARGS__); }}
#define UNARY(name) OPERATOR(name, a[0])
#define BINARY(name) OPERATOR(name, a.operand(0), a.operand(1))
#define ALONG_AXIS(name) OPERATOR(name, a[0], a.integer(1))
#define OVER_AXES(name) OPERATOR(name, a[0], a.integers(1))
#define CONVOLUTION(name) \
  OPERATOR(name, a[0], a[1], a[2], a.integer(3), a.integer(4), a.integer(5), a.integer(6))
#define POOLING(name) OPERATOR(name, a[0], a.integer(1), a.integer(2), a.integer(3))

using Operators = std::map<std::string, Tensor (*)(In)>;

// clang-format off
Operators elementwise() {
  return {
      UNARY(abs), UNARY(sign), UNARY(reciprocal), UNARY(sqrt), UNARY(rsqrt), UNARY(floor),
      UNARY(round), UNARY(exp), UNARY(exp2), UNARY(expm1), UNARY(log), UNARY(log2), UNARY(log10),
      UNARY(log1p), UNARY(sin), UNARY(cos), UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan),
      UNARY(sinh), UNARY(cosh), UNARY(tanh), UNARY(asinh), UNARY(atanh), UNARY(erf), UNARY(erfc),
      UNARY(erfinv), UNARY(lgamma), UNARY(sigmoid), UNARY(relu), UNARY(silu), UNARY(mish),
      UNARY(elu), UNARY(hardswish), UNARY(softplus), UNARY(logsigmoid), UNARY(gelu),
      BINARY(add), BINARY(sub), BINARY(mul), BINARY(div), BINARY(remainder), BINARY(fmod),
      BINARY(pow), BINARY(atan2), BINARY(hypot), BINARY(logaddexp), BINARY(maximum),
      BINARY(greater), BINARY(bitwise_xor), BINARY(bitwise_left_shift),
      OPERATOR(where, a[0], a.operand(1), a.operand(2)),
      OPERATOR(clamp, a[0], a.operand(1), a.operand(2)),
      OPERATOR(to, a[0], type_called(a.word(1))),
      UNARY(randn_like),
      {"gelu_tanh", [](In a) { return lt::gelu(a[0], lt::Approximate::tanh); }},
      {"floor_divide", [](In a) { return lt::div(a[0], a.operand(1), lt::Rounding::floor); }},
  };
}

Operators reductions() {
  return {
      OVER_AXES(sum), OVER_AXES(mean), OVER_AXES(amax), OVER_AXES(var), OVER_AXES(logsumexp),
      OVER_AXES(any), ALONG_AXIS(prod), ALONG_AXIS(argmax), ALONG_AXIS(softmax),
      ALONG_AXIS(log_softmax), ALONG_AXIS(cumsum), ALONG_AXIS(cumprod), ALONG_AXIS(logcumsumexp),
      ALONG_AXIS(argsort), UNARY(nonzero),
      OPERATOR(layer_norm, a[0], a[1].shape(), a[1], a[2]),
      OPERATOR(rms_norm, a[0], a[1].shape(), a[1]),
      OPERATOR(group_norm, a[0], a.integer(1), a[2], a[3]),
      OPERATOR(instance_norm, a[0], a[1], a[2]),
      OPERATOR(batch_norm, a[0], a[1], a[2], a[3], a[4]),
      OPERATOR(normalize, a[0], 2, a.integer(1)),
      OPERATOR(searchsorted, a[0], a[1]),
      {"cummax", [](In a) { return lt::cummax(a[0], a.integer(1)).values; }},
      {"sort", [](In a) { return lt::sort(a[0], a.integer(1)).values; }},
      {"median", [](In a) { return lt::median(a[0], a.integer(1)).values; }},
      {"topk", [](In a) { return lt::topk(a[0], a.integer(1), a.integer(2)).values; }},
      {"unique", [](In a) { return lt::unique(a[0]).values; }},
      {"svdvals", [](In a) { return lt::linalg::svdvals(a[0]); }},
  };
}

Operators movements() {
  return {
      UNARY(contiguous), UNARY(tril), OVER_AXES(permute), OVER_AXES(flip), OVER_AXES(tile),
      ALONG_AXIS(unsqueeze),
      OPERATOR(transpose, a[0], a.integer(1), a.integer(2)),
      OPERATOR(slice, a[0], a.integer(1), a.integer(2), a.integer(3), a.integer(4)),
      OPERATOR(cat, a.tensors_from(1), a.integer(0)),
      OPERATOR(stack, a.tensors_from(1), a.integer(0)),
      OPERATOR(pad, a[0], a.integers(1), padding(a.word(2))),
      OPERATOR(roll, a[0], a.integer(1), a.integer(2)),
      OPERATOR(repeat_interleave, a[0], a.integer(1), a.integer(2)),
      OPERATOR(pixel_shuffle, a[0], a.integer(1)),
      OPERATOR(one_hot, a[0], a.integer(1)),
      OPERATOR(embedding, a[0], a[1]),
      OPERATOR(embedding_bag, a[0], a[1]),
      OPERATOR(index, a[0], {a[1]}),
      OPERATOR(masked_select, a[0], a[1]),
      OPERATOR(index_select, a[0], a.integer(1), a[2]),
      OPERATOR(gather, a[0], a.integer(1), a[2]),
      OPERATOR(scatter, a[0], a.integer(1), a[2], a.operand(3)),
      OPERATOR(scatter_add, a[0], a.integer(1), a[2], a[3]),
      OPERATOR(index_add, a[0], a.integer(1), a[2], a[3]),
      {"scatter_max", [](In a) {
         return lt::scatter_reduce(a[0], a.integer(1), a[2], a[3], lt::Reduce::amax);
       }},
  };
}

Operators layers() {
  return {
      CONVOLUTION(conv1d), CONVOLUTION(conv2d), CONVOLUTION(conv3d),
      // Their last two numbers are the output's padding and the groups.
      CONVOLUTION(conv_transpose1d), CONVOLUTION(conv_transpose2d),
      POOLING(max_pool1d), POOLING(max_pool2d), POOLING(max_pool3d), POOLING(avg_pool1d),
      POOLING(avg_pool2d),
      OPERATOR(adaptive_avg_pool2d, a[0], a.integer(1)),
      OPERATOR(interpolate, a[0], {}, interpolation(a.word(2)), {}, a.real(1)),
      OPERATOR(grid_sample, a[0], a[1], interpolation(a.word(2))),
      OPERATOR(matmul, a[0], a[1]),
      OPERATOR(linear, a[0], a[1], a[2]),
      OPERATOR(einsum, a.tensors_from(1), a.word(0)),
      OPERATOR(cdist, a[0], a[1]),
      {"attention", [](In a) { return lt::scaled_dot_product_attention(a[0], a[1], a[2]); }},
      {"masked_attention", [](In a) {
         return lt::scaled_dot_product_attention(a[0], a[1], a[2], a[3]);
       }},
      {"causal_attention", [](In a) {
         return lt::causal_attention(a[0], a[1], a[2], lt::Causal::top_left);
       }},
  };
}
// clang-format on

}  // namespace

std::vector<std::int64_t> Arguments::integers(std::size_t at) const {
  if (std::holds_alternative<std::int64_t>(values_.at(at))) return {integer(at)};
  return get<std::vector<std::int64_t>>(at);
}

lt::Operand Arguments::operand(std::size_t at) const {
  if (std::holds_alternative<std::int64_t>(values_.at(at))) return integer(at);
  if (std::holds_alternative<double>(values_.at(at))) return real(at);
  return get<Tensor>(at);
}

std::vector<Tensor> Arguments::tensors_from(std::size_t first) const {
  std::vector<Tensor> tensors;
  for (std::size_t at = first; at < size(); ++at) tensors.push_back(get<Tensor>(at));
  return tensors;
}

Tensor call_operator(const std::string& name, const Arguments& arguments) {
  Operators all;
  for (const auto part : {elementwise, reductions, movements, layers}) all.merge(part());
  return lookup(all, name)(arguments);
}

lt::DType type_called(const std::string& name) {
  using enum lt::DType;
  for (const lt::DType type : {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64}) {
    if (to_string(type) == name) return type;
  }
  throw std::runtime_error("there is no type " + name);
}

}  // namespace bench
