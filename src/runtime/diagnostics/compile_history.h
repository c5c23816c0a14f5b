#pragma once

#include <lt/report.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ir/graph/graph.h"
#include "record/site.h"

namespace lt::runtime {

/// A call's operator and line, copied: the library that they are in may be unloaded.
struct Place {
  explicit Place(const record::Site& site)
      : line(site.where.line()), operation(site.operation), file(site.file()) {}
  auto operator<=>(const Place&) const = default;

  std::uint32_t line;
  std::string operation;
  std::string file;
};

/// The graphs that one line has compiled, and how each differed from the one before.
class CompileHistory {
 public:
  void add(const ir::Graph& graph, const record::Sites& sites, double seconds);
  /// Blames the commonest difference, if there have been enough compiles to matter.
  std::optional<Finding> finding(const Place& compiler) const;

 private:
  enum class Change : std::uint8_t { size, operand_size, type, setting, operators, nothing };

  /// As much of a node as shows a difference.
  struct NodeSummary {
    ir::TensorType type;
    Shape operand;  ///< Of the first view that it reads, if any.
    std::uint64_t settings;
    ir::Origin origin;
    bool is_input;
  };

  struct GraphSummary {
    std::uint64_t wiring;
    std::uint64_t captured;  ///< Stands for the tensors that a function has frozen.
    std::vector<NodeSummary> nodes;
  };

  struct Cause {
    std::int64_t count = 0;
    std::string before, after;  ///< The latest example.
  };

  void blame(const GraphSummary& old, const GraphSummary& next, const record::Sites& sites);

  std::int64_t compiles_ = 0;
  double seconds_ = 0;
  std::vector<GraphSummary> recent_;  ///< One for each wiring, the latest last.
  std::map<std::tuple<Change, Place, std::size_t>, Cause> causes_;  ///< The number is a dimension.
};

}  // namespace lt::runtime
