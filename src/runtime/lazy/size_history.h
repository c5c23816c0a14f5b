#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "runtime/lazy/size_pattern.h"

namespace lt::runtime {

/// The sizes of the graphs that have found no plan in the cache. It decides when one plan for any
/// sizes should serve a line whose sizes keep changing. Sizes that it has served
/// stay with that plan, since one of their own might sum in another order.
class SizeHistory {
 public:
  /// Tells apart the structures of graphs, and the lines that evaluate them.
  using FamilyId = std::uint64_t;

  struct Match {
    std::shared_ptr<const SizePattern> pattern;
    std::vector<std::int64_t> slots;
  };

  /// Nothing if the graph should be compiled as it is.
  std::optional<Match> pattern_for(FamilyId id, const ir::Graph& recorded,
                                   const SizeSample& sample);
  /// Whether the pattern has led to a plan that was there already. A family for which that keeps
  /// failing is left alone.
  void note_outcome(FamilyId id, bool has_saved_compile);
  void clear();

 private:
  struct Family {
    std::vector<SizeNumbers> samples;  ///< The first few, and those that have refuted a pattern.
    std::shared_ptr<const SizePattern> pattern;
    int failures = 0;  ///< Less the successes since.
  };

  void add_sample(Family& family, const SizeNumbers& numbers);

  std::mutex mutex_;
  std::unordered_map<FamilyId, Family> families_;
  std::size_t numbers_ = 0;  ///< A measure of the memory that they take.
};

}  // namespace lt::runtime
