#pragma once

#include <lt/compile.h>

#include <functional>
#include <string>
#include <vector>

#include "data.h"

namespace bench {

/// What is timed: a compiled function on arguments that are already in memory.
struct Call {
  lt::Function function;
  std::vector<lt::Tensor> arguments;

  std::vector<lt::Tensor> operator()() const { return function(arguments); }
};

struct Workload {
  std::string name;
  std::function<Call(Data&)> prepare;
};

/// The rows of the speed table. Each has its twin in peers/workloads.py.
std::vector<Workload> workloads();

}  // namespace bench
