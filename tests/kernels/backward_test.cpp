// The kernels of attention's and convolution's gradients, against their definitions.

#include "support/instruction_sets.h"
#include "support/targets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using Tensors = std::vector<Tensor>;
using Body = std::function<Tensor(const Tensors&)>;

/// The gradients are those of the definitions, and have the same bits on any number of threads.
void expect_as_defined(Random& random, const Body& body, const Tensors& inputs, double tolerance) {
  const Tensor result = body(inputs);
  const Tensor cotangent = random_tensor(random, result.shape(), result.dtype());
  const auto gradients = [&](int threads) {
    const Threads scope(threads);
    const Tensors all = vjp(body, inputs).pullback({cotangent});
    eval(all);
    return all;
  };
  const Tensors want = [&] {
    const runtime::TargetScope scope(reference_target());
    return gradients(1);
  }();
  for_each_instruction_set([&] {
    release_memory();  // Drops the filters that were packed for another set.
    const Tensors alone = gradients(1);
    const Tensors shared = gradients(3);
    for (std::size_t i = 0; i < want.size(); ++i) {
      EXPECT_TRUE(matches(alone[i], want[i], tolerance)) << "input " << i;
      EXPECT_TRUE(matches(shared[i], alone[i])) << "input " << i;
    }
  });
}

TEST(AttentionGradient, IsThatOfTheDefinition) {
  for (int seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const DType type = seed % 4 == 3 ? f64 : f32;
    const bool is_long = seed % 8 == 0;
    const std::int64_t queries = is_long ? between(random, 193, 210) : between(random, 0, 20);
    const std::int64_t keys = is_long ? between(random, 60, 230) : between(random, 0, 20);
    const std::int64_t key_heads = between(random, 1, 2);
    const std::int64_t heads = key_heads * between(random, 1, 2);
    const std::int64_t width = between(random, 1, 19);
    const std::int64_t batch = is_long ? 1 : 2;
    std::optional<Tensor> mask;
    if (seed % 5 == 1) mask = random_tensor(random, {batch, 1, queries, 1}) > 0;
    if (seed % 5 == 2) mask = random_tensor(random, {keys, queries}, type).transpose(0, 1);
    if (seed % 5 == 3) mask = random_tensor(random, {batch, 1, 1, keys}) > 0;
    const Body body = [&](const Tensors& in) {
      const Tensor query = in[0].transpose(1, 2);
      if (seed % 3 == 0)
        return scaled_dot_product_attention(query, in[1], in[2], mask, false, {}, true);
      return causal_attention(query, in[1], in[2],
                              seed % 3 == 1 ? Causal::top_left : Causal::bottom_right, mask, 0.2,
                              true);
    };
    expect_as_defined(
        random, body,
        {random_tensor(random, {batch, queries, heads, width}, type),
         random_tensor(random, {batch, key_heads, keys, width}, type),
         random_tensor(random, {batch, key_heads, keys, between(random, 1, 19)}, type)},
        type == f64 ? 1e-12 : 2e-5);
  }
}

TEST(AttentionGradient, TakesMemoryLinearInTheLength) {
  const Threads threads(1);
  const auto bytes_at = [](std::int64_t length) {
    Random random(1);
    const Tensor x = random_tensor(random, {1, 1, length, 4});
    const auto loss = [](const Tensor& p) { return scaled_dot_product_attention(p, p, p).sum(); };
    return extra_bytes([&] { eval(value_and_grad(loss, {x}).gradients); });
  };
  EXPECT_LT(bytes_at(2048), 2048 * 2048 * 4 / 8);
}

struct Layer {
  std::int64_t groups, inputs, outputs;
  std::vector<std::int64_t> image;  ///< With the batch first.
  std::int64_t kernel, stride = 1, padding = 0, dilation = 1;
  bool transposed = false;
};

Tensor convolved(const Layer& layer, const Tensor& x, const Tensor& weight) {
  const auto& [groups, inputs, outputs, image, kernel, stride, padding, dilation, transposed] =
      layer;
  if (transposed)
    return conv_transpose2d(x, weight, {}, stride, padding, stride - 1, groups, dilation);
  const auto convolve = std::array{conv1d, conv2d, conv3d}[image.size() - 2];
  return convolve(x, weight, {}, stride, padding, dilation, groups);
}

TEST(FilterGradient, IsThatOfTheDefinition) {
  const std::vector<Layer> layers = {
      {1, 17, 5, {3, 15, 14}, 3, 1, 1},  // Boxes of pixels, whose sums are added.
      {1, 133, 60, {2, 1, 1}, 3, 1, 1},  // Taps that only ever meet padding.
      {1, 16, 101, {2, 3, 2}, 1},        // Two blocks of outputs.
      {2, 18, 3, {1, 300}, 4, 2, 3, 2},  // Runs longer than a block of depth.
      {1, 3, 9, {2, 20, 21}, 7, 2, 3},   // Patches, in two blocks of columns.
      {3, 2, 4, {2, 4, 3, 5}, 2, 1, 2},  // Three dimensions.
      {139, 1, 1, {2, 5, 6}, 3, 2, 1},   // Depthwise.
      {5, 1, 1, {1, 700}, 5, 1, 2},      // The same, in boxes.
      {2, 3, 17, {2, 4, 5}, 3, 2, 1, 2, true},
      {1, 16, 4, {0, 4, 4}, 3}};
  Random random(1);
  for (const Layer& layer : layers) {
    SCOPED_TRACE(&layer - layers.data());
    Shape filters = {layer.groups * (layer.transposed ? layer.inputs : layer.outputs),
                     layer.transposed ? layer.outputs : layer.inputs};
    for (std::size_t i = 1; i < layer.image.size(); ++i) filters.push_back(layer.kernel);
    for (const std::int64_t channels_at : {std::int64_t{1}, std::ssize(layer.image)}) {
      std::vector<std::int64_t> sizes = layer.image;
      sizes.insert(sizes.begin() + 1, layer.groups * layer.inputs);
      std::swap(sizes[1], sizes[channels_at]);
      const Body body = [&](const Tensors& in) {
        return convolved(layer, in[0].transpose(1, channels_at), in[1]).transpose(1, channels_at);
      };
      const Tensors inputs = {random_tensor(random, sizes), random_tensor(random, filters)};
      expect_as_defined(random, body, inputs, 1e-4);
    }
  }
}

}  // namespace
}  // namespace lt::test
