#include <set>

#include "model.h"

namespace chat {
namespace {

using common::ConfigFile;

/// Reads tensors by name, and notes which.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : path_(path), file_(path) {}

  const lt::Gguf& file() const { return file_; }
  bool has(const std::string& name) const { return file_.entries().contains(name + ".weight"); }
  const lt::Gguf::Entry& entry(const std::string& name) {
    if (!has(name)) common::reject_file(path_, "lacks the tensor " + name + ".weight");
    return file_.entries().at(*read_.insert(name + ".weight").first);
  }

  lt::Tensor vector(const std::string& name, std::int64_t size) {
    require_sizes(path_, name, entry(name).sizes, {size});
    return file_.tensor(name + ".weight").to(lt::f32);
  }

  Matrix matrix(const std::string& name, std::int64_t outputs, std::int64_t inputs) {
    require_sizes(path_, name, entry(name).sizes, {outputs, inputs});
    if (entry(name).is_quantized) return file_.quantized(name + ".weight");
    return file_.tensor(name + ".weight");
  }

  /// For a table of which only some rows are looked up. Mapped, the others take no memory.
  Matrix mapped(const std::string& name) const {
    return lt::Gguf(path_, {.map = true}).tensor(name + ".weight");
  }

  void require_all_read() const {
    for (const auto& [name, entry] : file_.entries()) {
      if (!read_.contains(name)) reject_unread(path_, name);
    }
  }

 private:
  std::filesystem::path path_;
  lt::Gguf file_;
  std::set<std::string> read_;
};

Sizes sizes_in(const ConfigFile& settings, const lt::Gguf::Entry& tokens) {
  const auto size = [&](const std::string& key, std::int64_t otherwise) {
    return settings.has(key) ? settings.size(key) : otherwise;
  };
  const std::int64_t width = settings.size("llama.embedding_length");
  const std::int64_t heads = settings.size("llama.attention.head_count");
  const Sizes sizes{.vocabulary = tokens.sizes.empty() ? 0 : tokens.sizes.front(),
                    .positions = settings.size("llama.context_length"),
                    .layers = settings.size("llama.block_count"),
                    .width = width,
                    .feed_forward_width = settings.size("llama.feed_forward_length"),
                    .heads = heads,
                    .key_heads = size("llama.attention.head_count_kv", heads),
                    .head_width = size("llama.attention.key_length", width / heads)};
  check_sizes(sizes, settings);
  settings.require("llama.rope.dimension_count", sizes.head_width);
  settings.require("llama.rope.scaling.type", "none");
  settings.require("llama.rope.scaling.factor", 1);
  settings.require("llama.rope.scale_linear", 1);
  return sizes;
}

Rotation rotation_in(const ConfigFile& settings, Reader& reader, std::int64_t head_width) {
  const std::string base = "llama.rope.freq_base";
  std::vector<float> frequencies =
      rotary_frequencies(settings.has(base) ? settings.number(base) : 10000, head_width);
  if (reader.has("rope_freqs")) {
    const auto divisors = reader.vector("rope_freqs", head_width / 2).to_vector<float>();
    for (std::size_t i = 0; i < divisors.size(); ++i) frequencies[i] /= divisors[i];
  }
  return {frequencies, /*pairs_are_adjacent=*/true};
}

}  // namespace

Model read_gguf(const std::filesystem::path& path) {
  Reader reader(path);
  const ConfigFile settings = ConfigFile::of_gguf(path, reader.file());
  settings.require("general.architecture", "llama");
  settings.require_unused("split.count");
  const Sizes sizes = sizes_in(settings, reader.entry("token_embd"));

  Model model{{sizes, settings.number("llama.attention.layer_norm_rms_epsilon")},
              settings.text("tokenizer.chat_template", "")};
  Llama& llama = model.llama;
  llama.tokens = reader.matrix("token_embd", sizes.vocabulary, sizes.width);
  llama.output =
      reader.has("output") ? reader.matrix("output", sizes.vocabulary, sizes.width) : llama.tokens;
  if (std::holds_alternative<lt::Tensor>(llama.tokens)) llama.tokens = reader.mapped("token_embd");
  const std::int64_t queries = sizes.heads * sizes.head_width;
  const std::int64_t keys = sizes.key_heads * sizes.head_width;
  for (std::int64_t i = 0; i < sizes.layers; ++i) {
    const std::string layer = "blk." + std::to_string(i);
    llama.layers.push_back(
        {.attention_norm = reader.vector(layer + ".attn_norm", sizes.width),
         .query = reader.matrix(layer + ".attn_q", queries, sizes.width),
         .key = reader.matrix(layer + ".attn_k", keys, sizes.width),
         .value = reader.matrix(layer + ".attn_v", keys, sizes.width),
         .attention_out = reader.matrix(layer + ".attn_output", sizes.width, queries),
         .feed_forward_norm = reader.vector(layer + ".ffn_norm", sizes.width),
         .gate = reader.matrix(layer + ".ffn_gate", sizes.feed_forward_width, sizes.width),
         .up = reader.matrix(layer + ".ffn_up", sizes.feed_forward_width, sizes.width),
         .down = reader.matrix(layer + ".ffn_down", sizes.width, sizes.feed_forward_width)});
  }
  llama.final_norm = reader.vector("output_norm", sizes.width);
  llama.rotation = rotation_in(settings, reader, sizes.head_width);
  reader.require_all_read();
  for (const char* key : {"tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id"}) {
    if (settings.has(key)) model.end_tokens.push_back(settings.size(key, /*least=*/0));
  }
  return model;
}

}  // namespace chat
