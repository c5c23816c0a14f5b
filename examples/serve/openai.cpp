#include "openai.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "endpoints.h"

namespace serve {
namespace {

using Json = nlohmann::json;
using Event = Json::parse_event_t;

constexpr int max_depth = 8;
/// Outside `input`. The API has four other fields, and clients add a few of their own.
constexpr std::size_t max_other_values = 256;
/// A message may quote the request.
constexpr std::size_t max_message_bytes = 400;

Refusal invalid(const char* parameter, const std::string& problem) {
  return {400, "invalid_value", std::string(parameter) + ' ' + problem, parameter};
}

Refusal not_text() {
  return invalid("input",
                 "must be a string or a list of strings; token ids are not taken, since they "
                 "would be those of another tokenizer");
}

/// Stops the parser at the first value too many, since a tree is many times its text's size.
class Guard {
 public:
  explicit Guard(std::size_t max_inputs) : max_inputs_(max_inputs) {}

  bool operator()(int depth, Event event, const Json& value) {
    if (event == Event::key && depth == 1) in_input_ = value == "input";
    if (event == Event::key || event == Event::array_end || event == Event::object_end) return true;
    if (in_input_ && depth > 1) {
      if (event != Event::value || !value.is_string()) throw not_text();
      if (++inputs_ > max_inputs_) {
        throw Refusal(400, "too_many_inputs",
                      "input has more than " + std::to_string(max_inputs_) + " texts", "input");
      }
    } else if (depth > max_depth || ++others_ > max_other_values) {
      throw Refusal(400, "json_too_complex",
                    "the body has more than " + std::to_string(max_depth) + " levels, or " +
                        std::to_string(max_other_values) + " values outside input");
    }
    return true;
  }

 private:
  std::size_t max_inputs_;
  std::size_t inputs_ = 0;
  std::size_t others_ = 0;
  bool in_input_ = false;
};

Json parse_object(std::string_view body, const Limits& limits) {
  const std::string expected = "the body must be a JSON object in UTF-8";
  // The parser would take it for the end of the text.
  if (body.find('\0') != std::string_view::npos)
    throw Refusal(400, "invalid_json", expected + ", but has a zero byte, as UTF-16 does");
  try {
    Json object = Json::parse(body, Guard(limits.inputs));
    if (object.is_object()) return object;
    throw Refusal(400, "invalid_json", expected + R"(, such as {"input": "A sentence."})");
  } catch (const Json::exception& error) {
    const std::string problem = error.what();  // "[json.exception.NAME] what is wrong"
    throw Refusal(400, "invalid_json", expected + ":" + problem.substr(problem.find(']') + 1));
  }
}

std::vector<std::string> take_texts(Json& input, std::size_t max_bytes) {
  if (input.is_null()) throw invalid("input", "is missing");
  if (!input.is_string() && !input.is_array()) throw not_text();
  if (input.empty()) throw invalid("input", "is an empty list");
  std::vector<std::string> texts;
  for (Json& item : input) {  // A string is a range of itself alone.
    auto& text = item.get_ref<std::string&>();
    if (text.size() > max_bytes) {
      throw Refusal(400, "text_too_long",
                    "input[" + std::to_string(texts.size()) + "] has " +
                        std::to_string(text.size()) + " bytes, but the limit is " +
                        std::to_string(max_bytes),
                    "input");
    }
    texts.push_back(std::move(text));
  }
  return texts;
}

/// A folder's name or a quotation need not be UTF-8.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

/// With the fewest digits that give each float back. `Json` would print those of a double.
void append_numbers(std::span<const float> row, std::string& out) {
  out += '[';
  for (const float& value : row) {
    if (&value != row.data()) out += ',';
    std::array<char, 24> digits{};
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }
  out += ']';
}

void append_base64(std::span<const float> row, std::string& out) {
  static_assert(std::endian::native == std::endian::little, "clients read little-endian floats");
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::span<const std::byte> bytes = std::as_bytes(row);
  out += '"';
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - at);
    std::uint32_t group = 0;
    for (std::size_t i = 0; i < count; ++i)
      group |= std::to_integer<std::uint32_t>(bytes[at + i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i)
      out += i <= count ? alphabet[(group >> (18 - 6 * i)) & 63] : '=';
  }
  out += '"';
}

}  // namespace

EmbeddingRequest parse_request(std::string_view body, const Limits& limits) {
  // An absent field reads as null, and clients send null for one that is unset.
  Json object = parse_object(body, limits);
  EmbeddingRequest request;
  request.texts = take_texts(object["input"], limits.text_bytes);
  if (const Json& model = object["model"]; !model.is_null()) {
    if (!model.is_string()) throw invalid("model", "must be a string");
    request.model = model.get<std::string>();
  }
  if (const Json& dimensions = object["dimensions"]; !dimensions.is_null()) {
    if (!dimensions.is_number_unsigned()) throw invalid("dimensions", "must be a positive integer");
    request.dimensions = dimensions.get<std::size_t>();
  }
  if (const Json& format = object["encoding_format"]; format == "base64") {
    request.encoding = Encoding::base64;
  } else if (!format.is_null() && format != "float") {
    throw invalid("encoding_format", R"(must be "float" or "base64")");
  }
  return request;
}

Reply embeddings_reply(std::span<const std::vector<float>> rows, Encoding encoding,
                       const std::string& model, std::size_t tokens) {
  std::string out = R"({"object":"list","data":[)";
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!std::ranges::all_of(rows[i], [](float value) { return std::isfinite(value); }))
      throw std::runtime_error("the embedding of input[" + std::to_string(i) + "] is not finite");
    if (i > 0) out += ',';
    out += R"({"object":"embedding","index":)" + std::to_string(i) + R"(,"embedding":)";
    (encoding == Encoding::base64 ? append_base64 : append_numbers)(rows[i], out);
    out += '}';
  }
  const Json usage{{"prompt_tokens", tokens}, {"total_tokens", tokens}};
  out += R"(],"model":)" + dump(model) + R"(,"usage":)" + dump(usage) + "}\n";
  return {.body = std::move(out)};
}

Reply models_reply(const std::string& model) {
  const Json entry{{"id", model}, {"object", "model"}, {"created", 0}, {"owned_by", "local"}};
  return {.body = dump({{"object", "list"}, {"data", Json::array({entry})}}) + '\n'};
}

Reply error_reply(const Refusal& refusal) {
  const char* type = "invalid_request_error";
  if (refusal.status == 429) type = "rate_limit_error";
  if (refusal.status >= 500) type = "server_error";
  const Json error{{"message", std::string(refusal.what()).substr(0, max_message_bytes)},
                   {"type", type},
                   {"param", refusal.parameter == nullptr ? Json() : Json(refusal.parameter)},
                   {"code", refusal.code}};
  return refusal_reply(refusal, dump({{"error", error}}) + '\n');
}

}  // namespace serve
