#include "onnx/reading/link.h"

#include <lt/ops/create.h>

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "io/common/quote.h"
#include "onnx/operators/operators.h"

namespace lt::onnx {
namespace {

/// The names that a node can see. A function's body sees only its own.
struct NameScope {
  const NameScope* outer = nullptr;
  const std::vector<OperatorSet>* operator_sets = nullptr;
  const std::vector<Attribute>* arguments = nullptr;  ///< The attributes of a function's call.
  std::string prefix{};                               ///< For the names of a function's nodes.
  std::unordered_map<std::string_view, ValueId> ids{};
};

template <class Visit>
void for_each_read(const Node& node, const Visit& visit) {
  std::ranges::for_each(node.inputs, visit);
  for (const Attribute& attribute : node.attributes) {
    if (!attribute.graph) continue;
    for (const Node& inner : attribute.graph->nodes) for_each_read(inner, visit);
    std::ranges::for_each(attribute.graph->outputs, visit);
  }
}

/// Lazy code stores what is still held, so each value is let go as soon as possible.
void find_last_reads(Graph& graph) {
  std::unordered_map<ValueId, Node*> last;
  for (Node& node : graph.nodes) {
    for_each_read(node, [&](ValueId id) {
      if (const auto own = last.find(id); own != last.end()) own->second = &node;
    });
    for (const ValueId id : node.outputs) last[id] = &node;
  }
  last.erase(kAbsent);
  for (const ValueId id : graph.outputs) last.erase(id);
  for (const auto& [id, node] : last) node->last_reads.push_back(id);
}

class Linker {
 public:
  Linker(const ModelMessage& message, OnnxFile& file, Model& model, Unsupported& unsupported)
      : file_(&file), model_(&model), unsupported_(&unsupported) {
    for (const FunctionMessage& function : message.functions)
      functions_[{function.domain, function.name, function.overload}] = {&function};
  }

  /// How many nodes there are once functions are inlined. This finds a bomb before it goes off.
  std::int64_t count(const std::vector<NodeMessage>& nodes, int depth = 1) {
    check_nesting(depth, file_->source());
    std::int64_t total = 0;
    for (const NodeMessage& node : nodes) {
      Callee* callee = find_function(node);
      if (callee != nullptr && callee->nodes < 0)
        callee->nodes = count(callee->function->nodes, depth + 1);
      total += 1 + (callee != nullptr ? callee->nodes : 0);
      for (const AttributeMessage& attribute : node.attributes) {
        for (const GraphMessage& graph : attribute.graphs) total += count(graph.nodes, depth + 1);
      }
      check_node_count(total, file_->source());
    }
    return total;
  }

  Graph graph(const GraphMessage& message, const NameScope& outer) {
    const bool is_main = depth_ == 0;
    check_nesting(++depth_, file_->source());
    NameScope scope{&outer, outer.operator_sets, outer.arguments, outer.prefix};
    Graph graph;
    if (message.has_sparse_initializers) unsupported_->add("sparse initializers", "");
    has_gaps_ = has_gaps_ || message.has_sparse_initializers;
    for (const TensorMessage& initializer : message.initializers) {
      const ValueId id =
          define(initializer.name, scope, tensor(initializer, printable(initializer.name)),
                 narrow_bits_of(initializer.type));
      if (is_main) model_->weights[initializer.name] = id;
    }
    for (const PortMessage& input : message.inputs) {
      if (!scope.ids.contains(input.name)) graph.inputs.push_back(define(input.name, scope));
    }
    for (const NodeMessage& node : message.nodes) add(node, scope, graph);
    for (const PortMessage& output : message.outputs)
      graph.outputs.push_back(look_up(output.name, scope, "a graph's result"));
    find_last_reads(graph);
    --depth_;
    return graph;
  }

 private:
  struct Callee {
    const FunctionMessage* function = nullptr;
    std::int64_t nodes = -1;
  };

  /// An operator of the library's own is better than a function of its name.
  Callee* find_function(const NodeMessage& node) {
    const auto found = functions_.find({node.domain, node.type, node.overload});
    return found != functions_.end() && find_operator(node.domain, node.type) == nullptr
               ? &found->second
               : nullptr;
  }

  ValueId define(std::string_view name, NameScope& scope, const Tensor& constant = {},
                 int narrow_bits = 0) {
    if (name.empty()) return kAbsent;
    model_->constants.push_back(constant.defined() ? Value::constant(constant) : Value());
    model_->constants.back().narrow_bits = narrow_bits;
    model_->readers.push_back(0);
    return scope.ids[name] = static_cast<ValueId>(model_->readers.size() - 1);
  }

  ValueId look_up(std::string_view name, const NameScope& scope, const std::string& reader) {
    if (name.empty()) return kAbsent;
    for (const NameScope* names = &scope; names != nullptr; names = names->outer) {
      const auto found = names->ids.find(name);
      if (found == names->ids.end()) continue;
      if (found->second != kAbsent) ++model_->readers[found->second];
      return found->second;
    }
    if (has_gaps_) return kAbsent;
    file_->source().fail_damaged(reader + " needs the value " + io::quote(name) +
                                 ", which no input, initializer or earlier node gives");
  }

  Tensor tensor(const TensorMessage& message, const std::string& user) {
    unsupported_->check_type(message.type, user);
    return dtype_for(message.type) ? file_->read(message) : Tensor();
  }

  void add_attributes(const std::vector<AttributeMessage>& messages, const NameScope& scope,
                      const std::string& user, std::vector<Attribute>& list) {
    for (const AttributeMessage& message : messages) {
      if (std::ranges::count(list, message.name, &Attribute::name) != 0) continue;
      if (message.reference.empty()) {
        list.push_back({std::string(message.name),
                        message.integers,
                        message.reals,
                        {message.texts.begin(), message.texts.end()}});
        if (!message.tensors.empty()) {
          list.back().tensor = tensor(message.tensors[0], user);
          list.back().narrow_bits = narrow_bits_of(message.tensors[0].type);
        }
        if (!message.graphs.empty())
          list.back().graph = std::make_shared<const Graph>(graph(message.graphs[0], scope));
      } else if (scope.arguments != nullptr) {
        const auto given = std::ranges::find(*scope.arguments, message.reference, &Attribute::name);
        if (given == scope.arguments->end()) continue;
        list.emplace_back(*given).name = message.name;
        // A graph that is passed on is recorded once for each use.
        if (given->graph)
          for_each_read({.name = {}, .attributes = {*given}},
                        [&](ValueId) { check_node_count(++nodes_, file_->source()); });
      }
    }
  }

  void add(const NodeMessage& message, NameScope& scope, Graph& graph) {
    check_node_count(++nodes_, file_->source());
    const std::string_view label =
        message.name.empty() && !message.outputs.empty() ? message.outputs[0] : message.name;
    Node node{.op = find_operator(message.domain, message.type),
              .name = std::make_shared<const std::string>(scope.prefix + printable(label))};
    for (const std::string_view input : message.inputs)
      node.inputs.push_back(look_up(input, scope, "the node " + *node.name));
    add_attributes(message.attributes, scope, *node.name, node.attributes);
    if (const Callee* callee = find_function(message))
      return add_inlined(*callee->function, message, node, scope, graph);

    const std::string type =
        printable(message.domain) + (message.domain.empty() ? "" : ".") + printable(message.type);
    ++model_->summary.operators[type];
    if (node.op == nullptr) {
      unsupported_->add("the operator " + type, *node.name);
    } else {
      node.version = version_of(message.domain, scope);
      unsupported_->check_attributes(node);
    }
    const Tensor constant = type == "Constant" ? constant_of(node) : Tensor();
    const auto value = std::ranges::find(node.attributes, "value", &Attribute::name);
    const int narrow_bits =
        constant.defined() && value != node.attributes.end() ? value->narrow_bits : 0;
    for (const std::string_view output : message.outputs)
      node.outputs.push_back(define(output, scope, constant, narrow_bits));
    if (!constant.defined()) graph.nodes.push_back(std::move(node));
  }

  void add_inlined(const FunctionMessage& function, const NodeMessage& message, Node& call,
                   NameScope& caller, Graph& graph) {
    check_nesting(++depth_, file_->source());
    if (message.inputs.size() > function.inputs.size() ||
        message.outputs.size() > function.outputs.size())
      file_->source().fail_damaged("the node " + *call.name + " does not fit its function");
    NameScope scope{nullptr,
                    function.operator_sets.empty() ? caller.operator_sets : &function.operator_sets,
                    nullptr, *call.name + "/"};
    call.inputs.resize(function.inputs.size(), kAbsent);
    for (std::size_t i = 0; i < call.inputs.size(); ++i)
      scope.ids[function.inputs[i]] = call.inputs[i];
    add_attributes(function.defaults, scope, *call.name, call.attributes);
    scope.arguments = &call.attributes;
    for (const NodeMessage& node : function.nodes) add(node, scope, graph);
    for (std::size_t i = 0; i < message.outputs.size(); ++i)
      caller.ids[message.outputs[i]] =
          look_up(function.outputs[i], scope, "a result of " + *call.name);
    --depth_;
  }

  std::int64_t version_of(std::string_view domain, const NameScope& scope) {
    const auto set = std::ranges::find(*scope.operator_sets, domain, &OperatorSet::domain);
    if (set == scope.operator_sets->end()) {
      if (domain.empty())
        file_->source().fail_damaged("it names no version of the standard operators");
      return 1;
    }
    if (domain.empty() && set->version > kLatestOperatorSet)
      unsupported_->add("operator set " + std::to_string(set->version) + ", which is after " +
                            std::to_string(kLatestOperatorSet),
                        "");
    return set->version;
  }

  /// Undefined if it is of a kind that is not supported.
  static Tensor constant_of(const Node& node) {
    for (const Attribute& attribute : node.attributes) {
      const std::vector<float> floats(attribute.reals.begin(), attribute.reals.end());
      if (attribute.name == "value") return attribute.tensor;
      if (attribute.name == "value_floats") return lt::tensor(floats);
      if (attribute.name == "value_ints") return lt::tensor(attribute.integers);
      if (attribute.name == "value_float" && floats.size() == 1) return lt::tensor(floats, Shape());
      if (attribute.name == "value_int" && attribute.integers.size() == 1)
        return lt::tensor(attribute.integers, Shape());
    }
    return {};
  }

  OnnxFile* file_;
  Model* model_;
  Unsupported* unsupported_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Callee> functions_;
  std::int64_t nodes_ = 0;
  int depth_ = 0;
  bool has_gaps_ = false;  ///< Some values have been left out, as they are not supported.
};

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::size_t kLongest = 300;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return shown;
}

void link(const ModelMessage& message, const GraphMessage& graph, OnnxFile& file, Model& model,
          Unsupported& unsupported) {
  Linker linker(message, file, model, unsupported);
  linker.count(graph.nodes);
  model.graph = linker.graph(graph, {nullptr, &message.operator_sets});
}

}  // namespace lt::onnx
