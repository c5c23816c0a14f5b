// The numbers in the switches are those of the fields in onnx.proto.

#include "onnx/reading/messages.h"

#include <protozero/pbf_reader.hpp>

#include <string>

namespace lt::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

/// One field of a message. protozero itself only asserts that a field is of the type asked for.
class Field {
 public:
  explicit Field(protozero::pbf_reader& reader) : reader_(&reader), number_(reader.tag()) {}

  std::uint32_t number() const { return number_; }
  void skip() const { reader_->skip(); }
  std::string_view bytes() const {
    const protozero::data_view view = of(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }
  std::int64_t integer() const { return of(Wire::varint).get_int64(); }

  // A list may be packed, or come one entry at a time.
  void add_integers(std::vector<std::int64_t>& list) const {
    if (!is_packed()) return list.push_back(integer());
    for (const std::int64_t value : reader_->get_packed_int64()) list.push_back(value);
  }
  void add_floats(std::vector<double>& list) const {
    if (!is_packed()) return list.push_back(of(Wire::fixed32).get_float());
    for (const float value : reader_->get_packed_float()) list.push_back(value);
  }
  void add_doubles(std::vector<double>& list) const {
    if (!is_packed()) return list.push_back(of(Wire::fixed64).get_double());
    for (const double value : reader_->get_packed_double()) list.push_back(value);
  }

 private:
  bool is_packed() const { return reader_->has_wire_type(Wire::length_delimited); }
  protozero::pbf_reader& of(Wire type) const {
    if (!reader_->has_wire_type(type)) throw protozero::unknown_pbf_wire_type_exception();
    return *reader_;
  }

  protozero::pbf_reader* reader_;
  std::uint32_t number_;  ///< The reader may forget it once the field is consumed.
};

/// Builds a message by calling `read`, which must consume the field, for each one.
template <class Message, class Read>
Message parsed(std::string_view bytes, const Read& read, Message message = {}) {
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();)
    read(Field(reader), message);
  return message;
}

std::string_view domain_of(const Field& field) {
  const std::string_view domain = field.bytes();
  return domain == "ai.onnx" ? "" : domain;
}

void read_external_entry(std::string_view bytes, TensorMessage& tensor) {
  using Entry = std::pair<std::string_view, std::string_view>;
  const auto [key, value] = parsed<Entry>(bytes, [](const Field& field, Entry& entry) {
    if (field.number() > 2) return field.skip();
    (field.number() == 1 ? entry.first : entry.second) = field.bytes();
  });
  if (key == "location") tensor.location = value;
  if (key == "offset") tensor.offset = value;
  if (key == "length") tensor.length = value;
}

void read_tensor(const Field& field, TensorMessage& tensor) {
  switch (field.number()) {
    case 1: return field.add_integers(tensor.sizes);
    case 2: tensor.type = field.integer(); break;
    case 4: return field.add_floats(tensor.reals);
    case 5:
    case 7: return field.add_integers(tensor.integers);
    case 8: tensor.name = field.bytes(); break;
    case 9: tensor.raw = field.bytes(); break;
    case 10: return field.add_doubles(tensor.reals);
    case 13: return read_external_entry(field.bytes(), tensor);
    case 14: tensor.is_external = field.integer() == 1; break;
    default: field.skip();
  }
}

void read_size(const Field& field, PortMessage::Size& size) {
  switch (field.number()) {
    case 1: size.number = field.integer(); break;
    case 2: size.name = field.bytes(); break;
    default: field.skip();
  }
}

void read_shape(const Field& field, std::vector<PortMessage::Size>& shape) {
  if (field.number() != 1) return field.skip();
  shape.push_back(parsed<PortMessage::Size>(field.bytes(), read_size));
}

void read_tensor_type(const Field& field, PortMessage& port) {
  switch (field.number()) {
    case 1: port.type = field.integer(); break;
    case 2: port.shape = parsed<std::vector<PortMessage::Size>>(field.bytes(), read_shape); break;
    default: field.skip();
  }
}

void read_type(const Field& field, PortMessage& port) {
  switch (field.number()) {
    case 1: port = parsed(field.bytes(), read_tensor_type, port); return;
    case 4: port.container = "a sequence"; break;
    case 5: port.container = "a map"; break;
    case 8: port.container = "a sparse tensor"; break;
    case 9: port.container = "an optional"; break;
    default: break;
  }
  field.skip();
}

void read_port(const Field& field, PortMessage& port) {
  switch (field.number()) {
    case 1: port.name = field.bytes(); break;
    case 2: port = parsed(field.bytes(), read_type, port); break;
    default: field.skip();
  }
}

void read_operator_set(const Field& field, OperatorSet& set) {
  switch (field.number()) {
    case 1: set.domain = domain_of(field); break;
    case 2: set.version = field.integer(); break;
    default: field.skip();
  }
}

/// Reads the messages that can hold graphs, within the limits.
class Parser {
 public:
  explicit Parser(const io::Source& file) : file_(&file) {}

  ModelMessage model(std::string_view bytes) {
    return parsed<ModelMessage>(bytes, [&](const Field& field, ModelMessage& model) {
      switch (field.number()) {
        case 2: model.producer = field.bytes(); break;
        case 3: model.producer_version = field.bytes(); break;
        case 7: model.graph = graph(field.bytes()); break;
        case 8:
          return model.operator_sets.push_back(
              parsed<OperatorSet>(counted(field), read_operator_set));
        case 25: return model.functions.push_back(function(counted(field)));
        default: field.skip();
      }
    });
  }

 private:
  std::string_view counted(const Field& field) {
    check_node_count(++nodes_, *file_);
    return field.bytes();
  }

  GraphMessage graph(std::string_view bytes) {
    check_nesting(++depth_, *file_);
    auto result = parsed<GraphMessage>(bytes, [&](const Field& field, GraphMessage& graph) {
      switch (field.number()) {
        case 1: return graph.nodes.push_back(node(counted(field)));
        case 5:
          return graph.initializers.push_back(parsed<TensorMessage>(counted(field), read_tensor));
        case 11: return graph.inputs.push_back(parsed<PortMessage>(counted(field), read_port));
        case 12: return graph.outputs.push_back(parsed<PortMessage>(counted(field), read_port));
        case 15: graph.has_sparse_initializers = true; [[fallthrough]];
        default: field.skip();
      }
    });
    --depth_;
    return result;
  }

  NodeMessage node(std::string_view bytes) {
    return parsed<NodeMessage>(bytes, [&](const Field& field, NodeMessage& node) {
      switch (field.number()) {
        case 1: return node.inputs.push_back(field.bytes());
        case 2: return node.outputs.push_back(field.bytes());
        case 3: node.name = field.bytes(); break;
        case 4: node.type = field.bytes(); break;
        case 5: return add_attribute(field.bytes(), node.attributes);
        case 7: node.domain = domain_of(field); break;
        case 8: node.overload = field.bytes(); break;
        default: field.skip();
      }
    });
  }

  void add_attribute(std::string_view bytes, std::vector<AttributeMessage>& list) {
    constexpr std::size_t kMostAttributes = 256;
    if (list.size() == kMostAttributes)
      file_->fail(ErrorKind::format, "has a node with more than 256 attributes");
    std::int64_t kind = 0;
    list.push_back(
        parsed<AttributeMessage>(bytes, [&](const Field& field, AttributeMessage& attribute) {
          switch (field.number()) {
            case 1: attribute.name = field.bytes(); break;
            case 2:
            case 7: return field.add_floats(attribute.reals);
            case 3:
            case 8: return field.add_integers(attribute.integers);
            case 4:
            case 9: return attribute.texts.push_back(field.bytes());
            case 5: attribute.tensors = {parsed<TensorMessage>(field.bytes(), read_tensor)}; break;
            case 6: return attribute.graphs.push_back(graph(counted(field)));
            case 20: kind = field.integer(); break;
            case 21: attribute.reference = field.bytes(); break;
            default: field.skip();
          }
        }));
    // A writer of proto3 leaves out a number that is 0, and says only that there is one.
    if (kind == 1) list.back().reals.resize(1);
    if (kind == 2) list.back().integers.resize(1);
  }

  FunctionMessage function(std::string_view bytes) {
    return parsed<FunctionMessage>(bytes, [&](const Field& field, FunctionMessage& function) {
      switch (field.number()) {
        case 1: function.name = field.bytes(); break;
        case 4: return function.inputs.push_back(field.bytes());
        case 5: return function.outputs.push_back(field.bytes());
        case 7: return function.nodes.push_back(node(counted(field)));
        case 9:
          return function.operator_sets.push_back(
              parsed<OperatorSet>(field.bytes(), read_operator_set));
        case 10: function.domain = domain_of(field); break;
        case 11: return add_attribute(field.bytes(), function.defaults);
        case 13: function.overload = field.bytes(); break;
        default: field.skip();
      }
    });
  }

  const io::Source* file_;
  std::int64_t nodes_ = 0;
  int depth_ = 0;
};

template <class Parse>
auto with_format_errors(const io::Source& file, const Parse& parse) {
  try {
    return parse();
  } catch (const protozero::end_of_buffer_exception&) {
    file.fail_truncated("its contents go on");
  } catch (const protozero::exception&) {
    file.fail_damaged("it is no valid protocol buffer of ONNX's");
  }
}

}  // namespace

ModelMessage parse_model(std::string_view bytes, const io::Source& file) {
  return with_format_errors(file, [&] { return Parser(file).model(bytes); });
}

TensorMessage parse_tensor(std::string_view bytes, const io::Source& file) {
  return with_format_errors(file, [&] { return parsed<TensorMessage>(bytes, read_tensor); });
}

void check_nesting(int depth, const io::Source& file) {
  if (depth > kMostNesting)
    file.fail(ErrorKind::format,
              "nests graphs or functions more than " + std::to_string(kMostNesting) + " deep");
}

void check_node_count(std::int64_t count, const io::Source& file) {
  if (count > kMostNodes)
    file.fail(ErrorKind::format, "has more than " + std::to_string(kMostNodes) + " nodes");
}

}  // namespace lt::onnx
