#pragma once

// A plan as the user should see it: a line for each step, with repeated layers folded.

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "ir/plan/work.h"
#include "runtime/diagnostics/caption.h"

namespace lt::runtime {

struct Outline {
  struct Line {
    Caption caption;
    std::string device;  ///< Empty if the whole plan is on the CPU.
    double bytes;
    std::string why;  ///< Fusion has stopped.
    std::vector<Outline> bodies{};
  };

  /// `times` repeats of the `length` lines from `first` on.
  struct Run {
    std::size_t first, length, times;
    std::string label;  ///< "layer 0 to layer 5"
    /// How much of the scope of a line in it the label stands for.
    std::size_t named = 0;
  };

  /// `known` gives a size with whatever numbers are known.
  Outline(const ir::Plan& plan, const record::Sites& sites,
          const std::function<Dim(const Dim&)>& known = std::identity());

  /// The scope of a line of a run's first repeat, without what the label says.
  std::string scope_in(const Run& run, std::size_t line) const;

  std::string heading;
  std::vector<Line> lines;
  std::vector<Run> runs;  ///< They cover the lines in order.
};

std::string to_string(const Outline& outline);

}  // namespace lt::runtime
