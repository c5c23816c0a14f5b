#include "post_processor.h"

#include <cstdint>
#include <limits>
#include <string>

namespace tokenizer {
namespace {

using common::ConfigFile;

std::int64_t checked_id(const nlohmann::json& id, const ConfigFile& file) {
  if (!id.is_number_integer() || id < 0 || id > std::numeric_limits<int>::max()) {
    file.reject("has " + id.dump() + " in place of the id of a special token");
  }
  return id.get<std::int64_t>();
}

/// The value under `key` is a token and its id, as in ["[CLS]", 101].
std::int64_t paired_id(const ConfigFile& settings, const std::string& key) {
  const nlohmann::json& pair = settings.value(key);
  return checked_id(pair.is_array() && pair.size() == 2 ? pair[1] : pair, settings);
}

void follow_template(const ConfigFile& settings, PostProcessor& result) {
  int texts = 0;
  for (const ConfigFile& item : settings.sections("single")) {
    const bool is_text = item.has("Sequence");
    const ConfigFile piece = item.section(is_text ? "Sequence" : "SpecialToken");
    piece.require("type_id", 0);
    if (is_text) {
      ++texts;
      continue;
    }
    const ConfigFile token = settings.section("special_tokens").section(piece.text("id"));
    if (!token.has("ids")) settings.reject("has no ids for the special token " + piece.text("id"));
    for (const nlohmann::json& id : token.value("ids")) {
      (texts == 0 ? result.before : result.after).push_back(checked_id(id, settings));
    }
  }
  if (texts != 1) settings.unsupported("a template that does not hold the text once");
}

}  // namespace

PostProcessor::PostProcessor(const ConfigFile& settings) {
  if (settings.json().empty()) return;
  const std::string type = settings.text("type");
  if (type == "Sequence") {
    for (const ConfigFile& step : settings.sections("processors")) {
      const PostProcessor part(step);
      if (part.before.empty() && part.after.empty()) continue;
      // Hugging Face would take the tokens that the first has added for a second text.
      if (!before.empty() || !after.empty()) {
        settings.unsupported("two post-processors that add tokens");
      }
      *this = part;
    }
  } else if (type == "TemplateProcessing") {
    follow_template(settings, *this);
  } else if (type == "BertProcessing" || type == "RobertaProcessing") {
    before = {paired_id(settings, "cls")};
    after = {paired_id(settings, "sep")};
  } else if (type != "ByteLevel") {  // That one changes only the tokens' offsets in the text.
    settings.unsupported("the post-processor \"" + type + '"');
  }
}

}  // namespace tokenizer
