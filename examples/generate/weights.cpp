#include "weights.h"

#include <lt/lt.h>

#include <cstdint>
#include <string>

namespace generate {

Weights load_weights(const std::filesystem::path& folder, lt::DType dtype) {
  const Config config = read_config(folder / "config.json");
  const std::filesystem::path path = folder / "model.safetensors";
  const lt::NamedTensors file = lt::load(path);
  // Hugging Face adds the prefix when it saves the model together with its head.
  const std::string prefix = file.contains("transformer.wte.weight") ? "transformer." : "";

  std::vector<lt::Tensor> all;
  const auto take = [&](const std::string& name, const lt::Shape& shape) {
    const lt::Tensor found = file.at(prefix + name);
    // Checked here because an operator's error could name neither the weight nor its file.
    if (found.shape() != shape) {
      throw lt::Error(lt::ErrorKind::format,
                      name + " in " + path.string() + " has the shape " + to_string(found.shape()) +
                          ", but the model's config.json implies " + to_string(shape));
    }
    return all.emplace_back(found.to(shape.size() == 2 ? dtype : lt::f32));
  };
  const auto affine = [&](const std::string& name, const lt::Shape& shape) {
    return Affine{take(name + ".weight", shape), take(name + ".bias", {shape.back()})};
  };

  const std::int64_t width = config.width;
  const std::int64_t wide = config.feed_forward_width;
  Weights weights{.config = config,
                  .tokens = take("wte.weight", {config.vocabulary, width}),
                  .positions = take("wpe.weight", {config.positions, width}),
                  .layers = {},
                  .final_norm = affine("ln_f", {width})};
  for (std::int64_t i = 0; i < config.layers; ++i) {
    const std::string layer = "h." + std::to_string(i);
    weights.layers.push_back({.attention_norm = affine(layer + ".ln_1", {width}),
                              .attention_in = affine(layer + ".attn.c_attn", {width, 3 * width}),
                              .attention_out = affine(layer + ".attn.c_proj", {width, width}),
                              .feed_forward_norm = affine(layer + ".ln_2", {width}),
                              .feed_forward_in = affine(layer + ".mlp.c_fc", {width, wide}),
                              .feed_forward_out = affine(layer + ".mlp.c_proj", {wide, width})});
  }
  // A conversion that is still pending would keep the file's full-size tensor alive.
  lt::eval(all);
  return weights;
}

}  // namespace generate
