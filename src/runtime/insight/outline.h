#pragma once

// A plan as the user should see it: a line for each step, with repeated layers folded.

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "ir/work.h"
#include "runtime/insight/caption.h"

namespace lt::runtime {

struct Outline {
  struct Line {
    Caption caption;
    std::string device;  ///< Empty if the whole plan is on the CPU.
    double bytes;
    std::string why;  ///< Fusion has stopped.
  };

  /// `times` repeats of the `length` lines from `first` on.
  struct Run {
    std::size_t first, length, times;
    std::string label;  ///< "layer 0 to layer 5"
    /// How much of the scope of a line in it the label stands for.
    std::size_t named = 0;
  };

  /// `kernel_of` gives a step's kernel, and `known` a size with whatever numbers are known.
  Outline(const ir::Plan& plan, const Sites& sites,
          const std::function<const ir::Kernel&(std::size_t)>& kernel_of,
          const std::function<Dim(const Dim&)>& known);
  /// For a plan that still has its kernels.
  Outline(const ir::Plan& plan, const Sites& sites);

  /// The scope of a line of a run's first repeat, without what the label says.
  std::string scope_in(const Run& run, std::size_t line) const;

  std::string heading;
  std::vector<Line> lines;
  std::vector<Run> runs;  ///< They cover the lines in order.
};

std::string to_string(const Outline& outline);

}  // namespace lt::runtime
