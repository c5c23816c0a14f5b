#include "protocol.h"

#include <lt/version.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <semaphore>
#include <set>

#include "elements.h"
#include "endpoints.h"

namespace cli {
namespace {

using Json = nlohmann::json;
using Event = Json::parse_event_t;

/// A tensor's lists begin at the fourth level.
constexpr int kMostLevels = 4 + lt::max_rank;
/// Outside the inputs' data. A tree is many times its text's size.
constexpr std::size_t kMostOtherValues = 1 << 16;
/// The body's length does not bound the work on an empty tensor.
constexpr int kMostEmptyExtent = 1 << 20;
/// A message may quote the request.
constexpr std::size_t kMostMessageBytes = 600;

[[noreturn]] void refuse(const std::string& problem) {
  throw serve::Refusal(400, "invalid_value", problem);
}

const char* datatype_of(lt::DType type) {
  switch (type) {
    case lt::boolean: return "BOOL";
    case lt::u8: return "UINT8";
    case lt::i8: return "INT8";
    case lt::i16: return "INT16";
    case lt::i32: return "INT32";
    case lt::i64: return "INT64";
    case lt::f16: return "FP16";
    case lt::bf16: return "BF16";
    case lt::f32: return "FP32";
    default: return "FP64";
  }
}

/// Names and messages may not be UTF-8.
std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json shape_of(const lt::Spec& spec) {
  Json shape = Json::array();
  for (const lt::Dim& size : spec.shape) shape.push_back(size.is_constant() ? size.value() : -1);
  return shape;
}

/// Large JSON takes several times its size while it is read or written, so few threads may do that
/// at once.
class JsonTurn {
 public:
  explicit JsonTurn(std::size_t bytes) : is_large_(bytes > 1 << 18) {
    if (is_large_) turns.acquire();
  }
  JsonTurn(const JsonTurn&) = delete;
  JsonTurn& operator=(const JsonTurn&) = delete;
  ~JsonTurn() {
    if (is_large_) turns.release();
  }

 private:
  static inline std::counting_semaphore<> turns{4};
  bool is_large_;
};

/// Watches the parser. It keeps the inputs' data out of the tree, and bounds the rest.
class DataReader {
 public:
  bool operator()(int depth, Event event, const Json& value) {
    if (depth > kMostLevels)
      refuse("the JSON has more than " + std::to_string(kMostLevels) + " levels");
    if (in_data_ && depth > kInputFields) return take(event, value);
    if (++others_ > kMostOtherValues)
      refuse("the JSON has more than " + std::to_string(kMostOtherValues) +
             " parts outside the inputs' data");
    if (event == Event::object_start) keys_.emplace_back();
    if (event == Event::object_end) keys_.pop_back();
    if (event == Event::key && !keys_.back().insert(value).second)
      refuse("the JSON has the field " + dump(value) + " twice");
    if (event == Event::key && depth == 1) in_inputs_ = value == "inputs";
    if (!in_inputs_) return true;
    if (event == Event::object_start && depth == kInputFields - 1) data.emplace_back();
    if (event == Event::key && depth == kInputFields) is_data_next_ = value == "data";
    if (depth == kInputFields && is_data_next_ && !data.empty() && event != Event::key) {
      in_data_ = event == Event::array_start;
      is_data_next_ = in_data_;
      if (in_data_ || event == Event::array_end) take(event, value);
    }
    return true;
  }

  std::vector<JsonElements> data;  ///< For each input of the request.

 private:
  static constexpr int kInputFields = 3;

  /// Returns whether the parser should go into it.
  bool take(Event event, const Json& value) {
    JsonElements& elements = data.back();
    if (event == Event::array_start) {
      elements.open_list();
    } else if (event == Event::array_end) {
      elements.close_list();
    } else if (event != Event::value || !(value.is_number() || value.is_boolean())) {
      refuse("the data of inputs[" + std::to_string(data.size() - 1) +
             "] must have only numbers, or true and false");
    } else if (value.is_boolean()) {
      elements.add(value.get<bool>());
    } else if (value.is_number_float() ||
               (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX)) {
      elements.add(value.get<double>());
    } else {
      elements.add(value.get<std::int64_t>());
    }
    return event == Event::array_start;
  }

  std::vector<std::set<std::string>> keys_;  ///< Of each object that is open.
  std::size_t others_ = 0;
  bool in_inputs_ = false, is_data_next_ = false, in_data_ = false;
};

/// Null if the field is missing or null.
const Json* field(const Json& object, const char* name, bool (Json::*is_right)() const noexcept,
                  const char* kind) {
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return nullptr;
  if (!((*found).*is_right)()) refuse(std::string("\"") + name + "\" must be " + kind);
  return &*found;
}

/// Those of the request, or of one of its tensors. To ignore some would give another answer than
/// the client expects.
const Json& parameters_of(const Json& object) {
  static const Json none = Json::object();
  const Json* given = field(object, "parameters", &Json::is_object, "an object");
  if (given == nullptr) return none;
  for (const char* name : {"shared_memory_region", "classification"}) {
    if (given->contains(name))
      refuse(std::string("this server does not take the parameter ") + name);
  }
  return *given;
}

bool flag_of(const Json& object, const char* name, bool otherwise) {
  const Json* flag = field(parameters_of(object), name, &Json::is_boolean, "true or false");
  return flag != nullptr ? flag->get<bool>() : otherwise;
}

std::size_t position_of(const Json& tensor, const std::vector<lt::Spec>& specs,
                        const std::string& what) {
  const Json* name = field(tensor, "name", &Json::is_string, "a string");
  if (name == nullptr) refuse("each " + what + " must be an object with a \"name\"");
  std::string names;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].name.empty()) continue;
    if (*name == specs[i].name) return i;
    names += (names.empty() ? "" : ", ") + specs[i].name;
  }
  refuse("the model has no " + what + " " + dump(*name) + ", but has " + names);
}

/// Takes its bytes off `binary`, if it has some there. Throws as `JsonElements::bytes_for` does.
Array read_input(const Json& input, const lt::Spec& spec, const JsonElements& data,
                 std::string_view& binary) {
  if (const Json given = input.value("datatype", Json()); given != datatype_of(spec.dtype))
    throw std::invalid_argument(std::string("must have the datatype ") + datatype_of(spec.dtype) +
                                ", but has " + dump(given));
  const Json shape = input.value("shape", Json());
  const auto fits = [](const Json& size, const lt::Dim& declared) {
    return size.is_number_unsigned() && size.get<std::uint64_t>() <= INT32_MAX &&
           (!declared.is_constant() || size == declared.value());
  };
  if (!shape.is_array() ||
      !std::ranges::equal(shape.get_ref<const Json::array_t&>(), spec.shape, fits))
    throw std::invalid_argument("must have the shape " + dump(shape_of(spec)) +
                                ", in whole numbers, but has " + dump(shape));
  Array array{spec.dtype, shape.get<std::vector<std::int64_t>>(), {}};
  double extent = 1;
  for (const std::int64_t size : array.sizes)
    extent *= static_cast<double>(std::max<std::int64_t>(size, 1));
  if (std::ranges::count(array.sizes, 0) != 0 && extent > kMostEmptyExtent)
    throw std::invalid_argument("is empty, and so its other sizes may multiply to at most " +
                                std::to_string(kMostEmptyExtent));

  const Json* size = field(parameters_of(input), "binary_data_size", &Json::is_number_unsigned,
                           "a number of bytes");
  if ((size != nullptr) == (field(input, "data", &Json::is_array, "a list") != nullptr))
    throw std::invalid_argument("must have either \"data\" or the parameter binary_data_size");
  if (size == nullptr) {
    array.bytes = data.bytes_for(array);
    return array;
  }
  auto bytes = static_cast<double>(lt::size_of(spec.dtype));
  for (const std::int64_t each : array.sizes) bytes *= static_cast<double>(each);
  if (size->get<double>() != bytes)
    throw std::invalid_argument("has a binary_data_size of " + dump(*size) +
                                ", which does not fit its shape");
  if (bytes > static_cast<double>(binary.size()))
    throw std::invalid_argument("needs " + dump(*size) + " bytes, but the body has only " +
                                std::to_string(binary.size()) + " more");
  const std::span own = std::as_bytes(std::span(binary).first(size->get<std::size_t>()));
  array.bytes.assign(own.begin(), own.end());
  binary.remove_prefix(own.size());
  if (spec.dtype == lt::boolean &&
      std::ranges::any_of(own, [](std::byte flag) { return flag > std::byte{1}; }))
    throw std::invalid_argument("must have only the bytes 0 and 1");
  return array;
}

Arrays read_inputs(const Json& root, const std::vector<JsonElements>& data, std::string_view binary,
                   const std::vector<lt::Spec>& specs) {
  const Json* inputs = field(root, "inputs", &Json::is_array, "a list");
  if (inputs == nullptr) refuse("the request has no \"inputs\"");
  Arrays arrays(specs.size());
  std::vector<bool> is_given(specs.size());
  for (std::size_t i = 0; i < inputs->size(); ++i) {
    const std::size_t place = position_of((*inputs)[i], specs, "input");
    try {
      if (is_given[place]) throw std::invalid_argument("is given twice");
      is_given[place] = true;
      arrays[place] = read_input((*inputs)[i], specs[place], data.at(i), binary);
    } catch (const std::invalid_argument& problem) {
      refuse("the input " + specs[place].name + " " + problem.what());
    }
  }
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (!is_given[i]) refuse("the input " + specs[i].name + " is missing");
  }
  if (!binary.empty())
    refuse("the body has " + std::to_string(binary.size()) + " bytes that belong to no input");
  return arrays;
}

std::vector<Inference::Output> read_outputs(const Json& root,
                                            const std::vector<lt::Spec>& results) {
  const bool is_binary = flag_of(root, "binary_data_output", false);
  std::vector<Inference::Output> outputs;
  const Json* asked = field(root, "outputs", &Json::is_array, "a list");
  if (asked == nullptr || asked->empty()) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i].name.empty()) outputs.push_back({i, is_binary});
    }
    return outputs;
  }
  for (const Json& output : *asked) {
    const std::size_t place = position_of(output, results, "output");
    if (std::ranges::count(outputs, place, &Inference::Output::result) != 0)
      refuse("the output " + results[place].name + " is asked for twice");
    outputs.push_back({place, flag_of(output, "binary_data", is_binary)});
  }
  return outputs;
}

std::size_t json_bytes(const serve::Request& request) {
  std::size_t length = request.body.size();
  int count = 0;
  for (const auto& [name, value] : request.headers) {
    if (name != "inference-header-content-length") continue;
    const char* last = value.data() + value.size();
    const auto [end, error] = std::from_chars(value.data(), last, length);
    if (++count > 1 || error != std::errc() || end != last || length > request.body.size())
      refuse("Inference-Header-Content-Length must be one number, and at most the body's length");
  }
  return length;
}

}  // namespace

Inference parse_inference(const serve::Request& request, const ModelMetadata& model) {
  const std::string_view body = request.body;
  const std::string_view text = body.substr(0, json_bytes(request));
  const std::string expected = "the request must be a JSON object in UTF-8";
  // The parser would take it for the end of the text.
  if (text.find('\0') != std::string_view::npos)
    refuse(expected + ", but has a zero byte. Binary data needs Inference-Header-Content-Length");
  const JsonTurn turn(text.size());
  DataReader reader;
  Json root;
  try {
    root = Json::parse(text, std::ref(reader));
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();  // It begins with its name in brackets.
    refuse(expected + ": " + std::string(reason.substr(reason.find(' ') + 1)) +
           ". NaN and Infinity can be sent only in binary");
  }
  if (!root.is_object()) refuse(expected);
  const Json* id = field(root, "id", &Json::is_string, "a string");
  return {id != nullptr ? std::optional(id->get<std::string>()) : std::nullopt,
          read_inputs(root, reader.data, body.substr(text.size()), model.inputs),
          read_outputs(root, model.results)};
}

serve::Reply inference_reply(const Inference& asked, const Arrays& results,
                             const ModelMetadata& model) {
  serve::Reply reply;
  std::string& text = reply.body;
  // Elements are written straight into the text, so each object is left open for one more field.
  const auto open = [&](const Json& object, const char* field) {
    text += dump(object);
    text.back() = ',';
    text += dump(field) + ':';
  };
  Json head{{"model_name", model.name}, {"model_version", kModelVersion}};
  if (asked.id) head["id"] = *asked.id;
  open(head, "outputs");
  text += '[';
  for (const auto& [result, is_binary] : asked.outputs) {
    const Array& array = results[result];
    if (text.back() != '[') text += ',';
    open({{"name", model.results[result].name},
          {"datatype", datatype_of(array.dtype)},
          {"shape", array.sizes}},
         is_binary ? "parameters" : "data");
    if (is_binary) text += dump({{"binary_data_size", array.bytes.size()}});
    if (!is_binary) {
      const JsonTurn turn(array.bytes.size());
      append_json(text, array);
    }
    text += '}';
  }
  text += "]}";
  if (std::ranges::none_of(asked.outputs, &Inference::Output::is_binary)) return reply;
  reply.content_type = "application/octet-stream";
  reply.headers.emplace_back("Inference-Header-Content-Length", std::to_string(text.size()));
  for (const auto& [result, is_binary] : asked.outputs) {
    const std::vector<std::byte>& bytes = results[result].bytes;
    if (is_binary) text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return reply;
}

serve::Reply server_metadata_reply() {
  return {.body = dump({{"name", "lt"},
                        {"version", std::to_string(LT_VERSION_MAJOR) + "." +
                                        std::to_string(LT_VERSION_MINOR) + "." +
                                        std::to_string(LT_VERSION_PATCH)},
                        {"extensions", Json::array({"binary_tensor_data"})}})};
}

serve::Reply model_metadata_reply(const ModelMetadata& model) {
  const auto describe = [](const std::vector<lt::Spec>& specs) {
    Json all = Json::array();
    for (const lt::Spec& spec : specs) {
      if (!spec.name.empty())
        all.push_back({{"name", spec.name},
                       {"datatype", datatype_of(spec.dtype)},
                       {"shape", shape_of(spec)}});
    }
    return all;
  };
  return {.body = dump({{"name", model.name},
                        {"versions", Json::array({kModelVersion})},
                        {"platform", "onnx_onnxv1"},
                        {"inputs", describe(model.inputs)},
                        {"outputs", describe(model.results)}})};
}

serve::Reply error_reply(const serve::Refusal& refusal) {
  return serve::refusal_reply(
      refusal, dump({{"error", std::string(refusal.what()).substr(0, kMostMessageBytes)}}));
}

}  // namespace cli
