#pragma once

#include <optional>

namespace lt::ir {

struct Parameter {
  bool constant = false;      ///< The same buffer on every run, so work on it may be kept.
  bool overwritable = false;  ///< Nothing outside the graph needs its old contents.
  /// Partitioning adds one for each device that reads a constant, with that constant's position.
  std::optional<int> copy_of{};
  /// For an argument that a function writes to: the position of the output that takes its place.
  std::optional<int> new_value{};
  bool operator==(const Parameter&) const = default;
};

}  // namespace lt::ir
