#include "modules.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "common/config_file.h"
#include "common/file.h"

namespace embed {
namespace {

using common::ConfigFile;
using Json = nlohmann::json;
using Mode = Pooling::Mode;
namespace fs = std::filesystem;

/// Newer folders list the names under "pooling_mode". Older ones have a flag for each mode, and
/// join their results in the order of this table.
struct Spelling {
  Mode mode;
  const char* name;
  const char* flag;
};
constexpr auto spellings = std::to_array<Spelling>(
    {{Mode::cls, "cls", "pooling_mode_cls_token"},
     {Mode::max, "max", "pooling_mode_max_tokens"},
     {Mode::mean, "mean", "pooling_mode_mean_tokens"},
     {Mode::mean_sqrt_len_tokens, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
     {Mode::weighted_mean, "weightedmean", "pooling_mode_weightedmean_tokens"},
     {Mode::last_token, "lasttoken", "pooling_mode_lasttoken"}});

/// A setting that is not known here may well change the vectors.
void reject_other_settings(const ConfigFile& file, const std::set<std::string>& known) {
  for (const auto& item : file.json().items()) {
    if (!known.contains(item.key())) file.require_unused(item.key());
  }
}

Pooling read_pooling(const ConfigFile& file) {
  std::vector<Mode> modes;
  std::set<std::string> known{"pooling_mode", "include_prompt", "embedding_dimension",
                              "word_embedding_dimension"};
  for (const Json& name : file.value("pooling_mode")) {
    const auto* found =
        std::ranges::find_if(spellings, [&](const Spelling& mode) { return name == mode.name; });
    if (found == spellings.end()) file.unsupported("the pooling mode " + name.dump());
    modes.push_back(found->mode);
  }
  for (const Spelling& spelling : spellings) {
    known.insert(spelling.flag);
    if (!file.has("pooling_mode") && file.flag(spelling.flag, false))
      modes.push_back(spelling.mode);
  }
  reject_other_settings(file, known);
  if (modes.empty()) modes.push_back(Mode::mean);
  return {.modes = modes, .include_prompt = file.flag("include_prompt", true)};
}

/// transformers writes 1e30 for "no limit".
std::optional<std::int64_t> tokenizer_limit(const fs::path& folder) {
  const ConfigFile file = ConfigFile::if_present(folder / "tokenizer_config.json");
  const char* key = file.has("model_max_length") ? "model_max_length" : "max_len";
  if (!file.has(key) || file.number(key) > 1e9) return std::nullopt;
  return file.size(key);
}

/// Early versions named this file after the model's architecture.
ConfigFile transformer_settings(const fs::path& folder) {
  for (const std::string name :
       {"bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet"}) {
    const fs::path path = folder / ("sentence_" + name + "_config.json");
    if (common::is_present(path)) return ConfigFile(path);
  }
  return {folder, Json::object()};
}

Modules read_transformer(const fs::path& folder) {
  const ConfigFile file = transformer_settings(folder);
  file.require("transformer_task", "feature-extraction");
  file.require("module_output_name", "token_embeddings");
  file.require("modality_config",
               {{"text", {{"method", "forward"}, {"method_output_name", "last_hidden_state"}}}});
  // The last three apply only to speed, or to the methods that embed queries and documents.
  reject_other_settings(
      file, {"transformer_task", "module_output_name", "modality_config", "max_seq_length",
             "do_lower_case", "unpad_inputs", "query_length", "document_length"});
  return {.transformer = folder,
          .max_tokens =
              file.has("max_seq_length") ? file.size("max_seq_length") : tokenizer_limit(folder),
          .lowercase = file.flag("do_lower_case", false)};
}

void check_normalize(const ConfigFile& file) {
  file.require("module_input_name", "sentence_embedding");
  file.require("module_output_name", "sentence_embedding");
}

/// The class of a module, without the package's inner folders, which differ between versions.
std::string class_of(const ConfigFile& module) {
  const std::string type = module.text("type");
  return type.starts_with("sentence_transformers.") ? type.substr(type.rfind('.') + 1) : "";
}

Modules read_list(const fs::path& folder) {
  const std::vector<ConfigFile> list = ConfigFile::list(folder / "modules.json");
  constexpr std::array supported{"Transformer", "Pooling", "Normalize"};
  const std::string rule = "Transformer, then Pooling, and then perhaps Normalize";
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (i < supported.size() && class_of(list[i]) == supported[i]) continue;
    list[i].reject("has the module " + list[i].text("type") + ", but only " + rule +
                   " is supported");
  }
  if (list.size() < 2) common::reject_file(folder / "modules.json", "must list " + rule);

  const auto place = [&](std::size_t i) { return folder / list[i].text("path"); };
  Modules modules = read_transformer(place(0));
  modules.pooling = read_pooling(ConfigFile(place(1) / "config.json"));
  modules.pooling.normalize = list.size() > 2;
  if (modules.pooling.normalize) check_normalize(ConfigFile::if_present(place(2) / "config.json"));
  return modules;
}

}  // namespace

Modules read_modules(const fs::path& folder) {
  if (!common::is_present(folder / "modules.json")) {
    // sentence-transformers gives the mean for a folder that transformers has saved. One without
    // even that package's tokenizer_config.json says nothing, and is read as the default model is.
    return {.transformer = folder,
            .max_tokens = tokenizer_limit(folder),
            .pooling = {.normalize = !common::is_present(folder / "tokenizer_config.json")}};
  }
  const ConfigFile file = ConfigFile::if_present(folder / "config_sentence_transformers.json");
  file.require("model_type", "SentenceTransformer");
  Modules modules = read_list(folder);
  if (file.has("truncate_dim")) modules.pooling.kept_width = file.size("truncate_dim");
  if (file.has("default_prompt_name")) {
    const std::string name = file.text("default_prompt_name");
    const ConfigFile prompts = file.section("prompts");
    if (!prompts.json().contains(name)) file.reject("lacks its default prompt, \"" + name + '"');
    modules.prompt = prompts.text(name, "");
  }
  return modules;
}

}  // namespace embed
