#include "chat_template.h"

#include <regex>
#include <stdexcept>
#include <utility>

namespace chat {

using tokenizer::TokenIds;

ChatTemplate ChatTemplate::recognized(std::string_view jinja) {
  // Each is matched whole, and with either spelling of a line break. One part is optional: a system
  // message for conversations that have none.
  static const std::regex chatml(
      R"(\{% for message in messages %\})"
      R"((?:\{% if loop\.first and messages\[0\]\['role'\] != 'system' %\})"
      R"(\{\{ '<\|im_start\|>system\n([^'\\<]*)<\|im_end\|>\n' \}\}\{% endif %\})?)"
      R"(\{\{ ?'<\|im_start\|>' \+ message\['role'\] \+ '\n' \+ message\['content'\] \+ )"
      R"('<\|im_end\|>' \+ '\n' ?\}\}\{% endfor %\})"
      R"(\{% if add_generation_prompt %\}\{\{ '<\|im_start\|>assistant\n' \}\}\{% endif %\}\s*)");
  // std::regex recurses for each character.
  constexpr std::size_t kLongest = 4096;
  const std::string text =
      std::regex_replace(std::string(jinja.substr(0, kLongest)), std::regex(R"(\\n|\r\n)"), "\n");
  std::smatch match;
  if (jinja.size() > kLongest || !std::regex_match(text, match, chatml)) {
    throw std::invalid_argument(
        std::string(jinja.empty()
                        ? "the model has no chat template"
                        : "the model's chat template is not one that this program knows") +
        "; if its card names ChatML or Llama 3, say so with --template");
  }
  return {Style::chatml, match[1].matched ? std::optional(match[1].str()) : std::nullopt};
}

MessageEncoder::MessageEncoder(ChatTemplate format, tokenizer::Tokenizer words)
    : format_(std::move(format)), words_(std::move(words)) {
  const bool is_chatml = format_.style == ChatTemplate::Style::chatml;
  closing_ = {marker(is_chatml ? "<|im_end|>" : "<|eot_id|>")};
  if (is_chatml) append(closing_, words_.encode_plain("\n"));
}

TokenIds MessageEncoder::opening() const {
  TokenIds ids;
  if (format_.style == ChatTemplate::Style::llama3) ids = {marker("<|begin_of_text|>")};
  if (format_.system) {
    append(ids, unclosed("system", *format_.system));
    append(ids, closing_);
  }
  return ids;
}

TokenIds MessageEncoder::question(const std::string& text) const {
  TokenIds ids = unclosed("user", text);
  append(ids, closing_);
  append(ids, unclosed("assistant", ""));
  return ids;
}

std::int64_t MessageEncoder::marker(const std::string& name) const {
  if (const auto id = words_.id_of(name)) return *id;
  throw std::invalid_argument("the chat template needs the token " + name +
                              ", which the model lacks");
}

TokenIds MessageEncoder::unclosed(const std::string& role, const std::string& text) const {
  const std::string source = "the " + role + " message";
  if (format_.style == ChatTemplate::Style::chatml) {
    TokenIds ids = {marker("<|im_start|>")};
    append(ids, words_.encode_plain(role + '\n' + text, source));
    return ids;
  }
  TokenIds ids = {marker("<|start_header_id|>")};
  append(ids, words_.encode_plain(role));
  ids.push_back(marker("<|end_header_id|>"));
  append(ids, words_.encode_plain("\n\n" + text, source));
  return ids;
}

}  // namespace chat
