#pragma once

// Lazy code has numbers where a compiled function has symbols. From a few graphs that differ only
// in those numbers, the symbols can be guessed: [5, 8], [6, 8] and [7, 8] become [n, 8]. A guess
// is used only for a graph that it gives back exactly, so a wrong one costs no more than a compile.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/graph/graph.h"

namespace lt::runtime {

using SizeNumbers = std::vector<std::int64_t>;

/// Applies `replace` to each size of the operation that a pattern covers: those of its type, and
/// then those of its attributes, except for the scalars that are run-time arguments anyway.
void replace_sizes(ir::Operation& operation, FunctionRef<Dim(const Dim&)> replace);

/// The sizes of a graph, in the order of `replace_sizes`. Each is a number plus a rest.
struct SizeSample {
  /// The graph is as it was recorded, without slots.
  explicit SizeSample(const ir::Graph& graph);

  SizeNumbers numbers;
  std::vector<Dim> rests;  ///< 0, unless the size mentions one that has yet to be measured.
  /// A hash of all else about the graph. Those with the same may share a pattern.
  std::uint64_t structure = 0;
  bool may_share = true;  ///< Whether a plan for other sizes could serve it at all.
};

/// An expression over slots for each number of a sample.
class SizePattern {
 public:
  /// One that fits all the samples. The last is that of `graph`, and has these `rests`. Throws if
  /// the guess breaks a shape rule.
  SizePattern(const ir::Graph& graph, std::span<const Dim> rests,
              std::span<const SizeNumbers> samples);

  const std::vector<Dim>& sizes() const { return sizes_; }
  /// The values of the slots that give these numbers, if there are any.
  std::optional<std::vector<std::int64_t>> match(const SizeNumbers& numbers) const;

 private:
  class Inference;

  /// A slot's value is a number of the sample, divided by a size over earlier slots.
  struct Source {
    std::size_t position;
    Dim unit;
    ir::Range range;
  };

  std::vector<Source> sources_;
  std::vector<Dim> sizes_;
};

}  // namespace lt::runtime
