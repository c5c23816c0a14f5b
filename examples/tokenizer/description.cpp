#include "description.h"

#include <lt/error.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "common/file.h"
#include "common/text_file.h"
#include "token_settings.h"

namespace tokenizer {
namespace {

using common::ConfigFile;
using Json = nlohmann::json;
namespace fs = std::filesystem;

/// The class in transformers that the folder names, or else nothing.
std::string class_of(const ConfigFile& config) {
  std::string name = config.text("tokenizer_class", "");
  if (name.ends_with("Fast")) name.resize(name.size() - std::string_view("Fast").size());
  return name;
}

bool is_bert_class(const std::string& name) {
  return std::set<std::string>{"BertTokenizer",    "ConvBertTokenizer",   "DistilBertTokenizer",
                               "ElectraTokenizer", "MobileBertTokenizer", "SqueezeBertTokenizer"}
      .contains(name);
}

[[noreturn]] void reject_class(const ConfigFile& config) {
  config.unsupported("the tokenizer class " + config.value("tokenizer_class").dump());
}

/// A post-processor that puts these tokens around the text. An empty one is left out.
Json template_of(const std::string& before, const std::string& after, const Description& found) {
  Json result{{"type", "TemplateProcessing"}};
  const auto add = [&](const std::string& token) {
    if (token.empty()) return;
    const auto added = std::ranges::find(found.added_tokens, token, &AddedToken::content);
    if (added == found.added_tokens.end()) {
      common::reject_file(found.source, "lacks the token " + token);
    }
    result["single"].push_back({{"SpecialToken", {{"id", token}}}});
    result["special_tokens"][token]["ids"] = Json::array({added->id});
  };
  add(before);
  result["single"].push_back({{"Sequence", {{"id", "A"}}}});
  add(after);
  return result;
}

/// The stages that transformers gives a BertTokenizer.
ConfigFile bert_stages(const ConfigFile& config, const TokenSettings& tokens,
                       const Description& found) {
  const bool lowercase = config.flag("do_lower_case", true);
  return {
      found.source,
      {{"normalizer",
        {{"type", "BertNormalizer"},
         {"lowercase", lowercase},
         {"strip_accents", config.flag("strip_accents", lowercase)},
         {"handle_chinese_chars", config.flag("tokenize_chinese_chars", true)}}},
       {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
       {"model",
        {{"type", "WordPiece"},
         {"unk_token", tokens.named("unk_token")},
         {"continuing_subword_prefix", "##"},
         {"max_input_chars_per_word", 100U}}},
       {"post_processor", template_of(tokens.named("cls_token"), tokens.named("sep_token"), found)},
       {"decoder", {{"type", "WordPiece"}}}}};
}

/// The stages that transformers gives a GPT2Tokenizer.
ConfigFile gpt2_stages(const ConfigFile& config, const TokenSettings& tokens,
                       const Description& found) {
  const fs::path path = found.source.parent_path() / "merges.txt";
  std::ifstream file = common::open_file(path);
  std::vector<std::string> merges = common::read_lines(file, path.string());
  std::erase_if(merges,
                [](const auto& line) { return line.empty() || line.starts_with("#version"); });

  const auto wanted = [&](const std::string& role) {
    return config.flag("add_" + role, false) ? tokens.named(role) : "";
  };
  return {path,
          {{"pre_tokenizer",
            {{"type", "ByteLevel"}, {"add_prefix_space", config.flag("add_prefix_space", false)}}},
           {"model", {{"type", "BPE"}, {"merges", merges}}},
           {"post_processor", template_of(wanted("bos_token"), wanted("eos_token"), found)},
           {"decoder", {{"type", "ByteLevel"}}}}};
}

/// transformers 5 replaces the stages of a BertTokenizer's tokenizer.json with its own, where
/// transformers 4 ran them. If they are of another kind, there is no telling which was meant.
void require_bert_stages(const ConfigFile& file) {
  const ConfigFile normalizer = file.section("normalizer");
  std::vector<ConfigFile> stages = normalizer.sections("normalizers");
  if (stages.empty()) stages.push_back(normalizer);
  stages.push_back(file.section("pre_tokenizer"));
  stages.push_back(file.section("post_processor"));
  // sentence-transformers saves its own do_lower_case as a Lowercase, and does not load it again.
  const std::set<std::string> expected{"Lowercase", "BertNormalizer", "BertPreTokenizer",
                                       "BertProcessing", "TemplateProcessing"};
  for (const ConfigFile& stage : stages) {
    if (!stage.has("type") || expected.contains(stage.text("type"))) continue;
    file.unsupported("the stage " + stage.value("type").dump() + " in a BertTokenizer");
  }
}

Description from_tokenizer_json(const fs::path& path, const ConfigFile& config) {
  const ConfigFile file(path);
  const std::string type = model_type(file.section("model"));
  Description found{path, Vocabulary::from_json(file.section("model").section("vocab")), file, {}};

  const std::string name = class_of(config);
  const bool bert =
      type == "WordPiece" && (is_bert_class(name) || (name.empty() && config.has("do_lower_case")));
  const TokenSettings tokens(path.parent_path(), config, file,
                             bert ? bert_tokens() : NamedTokens());
  found.added_tokens = tokens.added_to(found.vocabulary);
  if (bert) {
    require_bert_stages(file);
    found.stages = bert_stages(config, tokens, found);
  } else if (type == "WordPiece" && !name.empty() && name != "PreTrainedTokenizer" &&
             name != "TokenizersBackend") {
    reject_class(config);  // BERT's relatives cut words by rules that are not in the file.
  } else if (name == "GPT2Tokenizer" && config.has("add_prefix_space") &&
             file.section("pre_tokenizer").value("type") == "ByteLevel") {
    Json stages = file.json();
    stages["pre_tokenizer"]["add_prefix_space"] = config.flag("add_prefix_space", false);
    found.stages = {path, std::move(stages)};
  }
  found.truncates_left = file.section("truncation").text("direction", "Right") == "Left";
  return found;
}

Description from_vocabulary_files(const fs::path& folder, const ConfigFile& config) {
  const bool bert = common::is_present(folder / "vocab.txt");
  const fs::path path = folder / (bert ? "vocab.txt" : "vocab.json");
  const std::string name = class_of(config);
  if (!name.empty() && !(bert ? is_bert_class(name) : name == "GPT2Tokenizer")) {
    reject_class(config);
  }
  if (!common::is_present(path)) {
    throw lt::Error(lt::ErrorKind::file,
                    folder.string() + " has no tokenizer.json, vocab.txt or vocab.json");
  }

  const ConfigFile nothing(path, Json::object());
  Description found{path,
                    bert ? Vocabulary::from_lines(path) : Vocabulary::from_json(ConfigFile(path)),
                    nothing,
                    {}};
  const TokenSettings tokens(folder, config, nothing, bert ? bert_tokens() : gpt2_tokens());
  found.added_tokens = tokens.added_to(found.vocabulary);
  found.stages = bert ? bert_stages(config, tokens, found) : gpt2_stages(config, tokens, found);
  return found;
}

}  // namespace

std::string model_type(const ConfigFile& model) {
  // Older files do not name the type.
  std::string type = model.text("type", model.has("merges") ? "BPE" : "WordPiece");
  if (type != "BPE" && type != "WordPiece") model.unsupported("the model \"" + type + '"');
  return type;
}

Description read_description(const fs::path& folder) {
  const ConfigFile config = ConfigFile::if_present(folder / "tokenizer_config.json");
  config.require_unused("auto_map");  // It names Python code that replaces the tokenizer.
  config.require_unused("split_special_tokens");

  const fs::path path = folder / "tokenizer.json";
  Description found = common::is_present(path) ? from_tokenizer_json(path, config)
                                               : from_vocabulary_files(folder, config);
  if (config.has("truncation_side"))
    found.truncates_left = config.text("truncation_side") == "left";
  return found;
}

}  // namespace tokenizer
