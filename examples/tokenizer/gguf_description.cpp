// A GGUF file has a vocabulary and merges, but only a name for the rule that cuts text into words.

#include <string>

#include "description.h"

namespace tokenizer {
namespace {

using common::ConfigFile;
using Json = nlohmann::json;

constexpr const char* llama3_pattern =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*)"
    R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";

// Among the numbers in tokenizer.ggml.token_type.
constexpr int kControl = 3;
constexpr int kUserDefined = 4;

Json pre_tokenizer_of(const std::string& name, const ConfigFile& file) {
  Json steps = Json::array();
  if (name == "smollm") {
    steps.push_back({{"type", "Digits"}, {"individual_digits", true}});
  } else if (name == "llama-bpe") {
    steps.push_back({{"type", "Split"}, {"pattern", {{"Regex", llama3_pattern}}}});
  } else if (name != "gpt-2") {
    file.unsupported("the pre-tokenizer " + file.value("tokenizer.ggml.pre").dump());
  }
  steps.push_back(
      {{"type", "ByteLevel"}, {"add_prefix_space", false}, {"use_regex", name != "llama-bpe"}});
  return {{"type", "Sequence"}, {"pretokenizers", steps}};
}

}  // namespace

Description read_gguf_description(const std::filesystem::path& path) {
  const ConfigFile file = ConfigFile::of_gguf(path, lt::Gguf(path));
  file.require("tokenizer.ggml.model", "gpt2");
  const Json& tokens = file.value("tokenizer.ggml.tokens");
  const Json& types = file.value("tokenizer.ggml.token_type");
  if (!tokens.is_array() || !types.is_array() || tokens.empty() || !tokens[0].is_string() ||
      types.size() != tokens.size())
    file.reject("needs tokenizer.ggml.tokens, with a token_type for each");

  Json ids = Json::object();
  std::vector<AddedToken> added;
  for (std::size_t id = 0; id < tokens.size(); ++id) {
    const std::string token = tokens[id];
    ids[token] = id;
    if (types[id] == kControl || types[id] == kUserDefined)
      added.push_back({token, static_cast<std::int64_t>(id), /*special=*/types[id] == kControl});
  }
  const std::string words = file.text("tokenizer.ggml.pre");
  return {path,
          Vocabulary::from_json({path, std::move(ids)}),
          {path,
           {{"pre_tokenizer", pre_tokenizer_of(words, file)},
            {"model",
             {{"type", "BPE"},
              {"merges", file.value("tokenizer.ggml.merges")},
              {"ignore_merges", words == "llama-bpe"}}},
            {"decoder", {{"type", "ByteLevel"}}}}},
          std::move(added)};
}

}  // namespace tokenizer
