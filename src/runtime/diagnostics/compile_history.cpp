#include "runtime/diagnostics/compile_history.h"

#include <algorithm>
#include <utility>

#include "ir/primitives/structural.h"
#include "runtime/diagnostics/text.h"

namespace lt::runtime {
namespace {

/// A helper that evaluates a few different graphs is no mistake.
constexpr std::int64_t kCompilesThatMatter = 8;
constexpr std::size_t kMostGraphs = 4;
/// A size that changes shows early, since it comes in with an input.
constexpr std::size_t kMostNodes = 2048;

}  // namespace

void CompileHistory::add(const ir::Graph& graph, const record::Sites& sites, double seconds) {
  GraphSummary next{0, 0, {}};
  std::uint64_t settings = 0;
  for (const ir::Node& node : graph.nodes) {
    settings = ir::mix(settings, hash(node));
    // Whether there is a view often depends on sizes, so it counts as a setting of what follows.
    if (node.op == prim::view) continue;
    next.wiring = ir::mix(next.wiring + 1, std::hash<std::string_view>()(node.op->name));
    const bool is_input = node.op == prim::parameter;
    if (is_input && graph.parameters[parameter_index(node)].constant)
      next.captured = ir::mix(next.captured, sites(node.origin).serial);
    if (next.nodes.size() == kMostNodes) continue;
    const auto view = std::ranges::find(node.inputs, ir::Op(prim::view),
                                        [&](ir::NodeId id) { return graph[id].op; });
    next.nodes.push_back({node.type, view != node.inputs.end() ? graph[*view].type.shape : Shape(),
                          std::exchange(settings, 0), node.origin, is_input});
  }
  // An input is the likelier cause than a constant that has taken its shape.
  std::ranges::sort(next.nodes, {},
                    [](const NodeSummary& node) { return std::pair(!node.is_input, node.origin); });
  const auto alike = std::ranges::find(recent_, next.wiring, &GraphSummary::wiring);
  if (alike != recent_.end()) {
    blame(*alike, next, sites);
    recent_.erase(alike);
  } else if (!recent_.empty()) {
    ++causes_[{Change::operators, Place(record::current_site()), 0}].count;
    if (recent_.size() == kMostGraphs) recent_.erase(recent_.begin());
  }
  recent_.push_back(std::move(next));
  ++compiles_;
  seconds_ += seconds;
}

void CompileHistory::blame(const GraphSummary& old, const GraphSummary& next,
                           const record::Sites& sites) {
  const auto note = [&](Change change, std::size_t node, std::size_t axis, std::string before,
                        std::string after) {
    Cause& cause = causes_[{change, Place(sites(next.nodes[node].origin)), axis}];
    cause = {cause.count + 1, std::move(before), std::move(after)};
  };
  const auto note_size = [&](Change change, std::size_t node, const Shape& a, const Shape& b) {
    for (std::size_t axis = 0; axis < a.size() && a.size() == b.size(); ++axis) {
      if (ir::same(a[axis], b[axis])) continue;
      note(change, node, axis, to_string(a), to_string(b));
      return true;
    }
    return false;
  };
  const std::size_t common = std::min(old.nodes.size(), next.nodes.size());
  for (std::size_t i = 0; i < common; ++i) {
    const NodeSummary& a = old.nodes[i];
    const NodeSummary& b = next.nodes[i];
    if (a.type.dtype != b.type.dtype || a.type.shape.size() != b.type.shape.size())
      return note(Change::type, i, 0, to_string(a.type), to_string(b.type));
    if (note_size(Change::operand_size, i, a.operand, b.operand) ||
        note_size(Change::size, i, a.type.shape, b.type.shape))
      return;
  }
  for (std::size_t i = 0; i < common; ++i) {
    if (old.nodes[i].settings != next.nodes[i].settings) return note(Change::setting, i, 0, {}, {});
  }
  if (old.captured == next.captured)
    ++causes_[{Change::nothing, Place(record::current_site()), 0}].count;
}

std::optional<Finding> CompileHistory::finding(const Place& compiler) const {
  std::int64_t needless = 0;
  for (const auto& entry : causes_) needless += entry.second.count;
  if (needless + 1 < kCompilesThatMatter) return std::nullopt;
  const auto& [key, cause] =
      *std::ranges::max_element(causes_, {}, [](const auto& entry) { return entry.second.count; });
  const auto& [change, place, axis] = key;
  const bool elsewhere = place.line != compiler.line || place.file != compiler.file;
  const std::string example =
      ", as from " + printable(cause.before) + " to " + printable(cause.after);
  std::string tensor =
      place.operation == "compile" ? "an argument" : "the tensor from " + place.operation;
  if (change == Change::operand_size) tensor = "an operand of " + place.operation;
  std::string text =
      "the graph " + (elsewhere ? "of " + place_text(compiler.file, compiler.line) : "here") +
      " compiled " + std::to_string(compiles_) + " times (" + seconds_text(seconds_) + ") ";
  switch (change) {
    case Change::size:
    case Change::operand_size:
      text += "because size " + std::to_string(axis) + " of " + tensor + " changed" + example +
              ". Declare it with Dim::up_to, and call lt::compile once.";
      break;
    case Change::type:
      text += "because the type of " + tensor + " changed" + example +
              ". Convert it to one type first.";
      break;
    case Change::setting:
      text += "because the strides or settings of " + place.operation +
              " changed. Keep them fixed, or pass a tensor.";
      break;
    case Change::operators:
      text +=
          "because its operators changed. Evaluate at the same point of each iteration, or call "
          "lt::compile once.";
      break;
    case Change::nothing:
      text += compiler.operation == "compile"
                  ? "although it is the same. Keep the Function, and call that."
                  : "because the plan cache had dropped it, or other tensors were still held. Call "
                    "lt::compile once.";
  }
  return Finding{Finding::Kind::compiles, place.operation, place.file, place.line, compiles_, text};
}

}  // namespace lt::runtime
