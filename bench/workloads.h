#pragma once

#include <lt/compile.h>

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "data.h"

namespace bench {

/// What is timed: a compiled function on arguments that are already in memory.
struct Call {
  lt::Function function;
  std::vector<lt::Tensor> arguments;

  std::vector<lt::Tensor> operator()() const { return function(arguments); }
};

/// Compiles `body` for exactly the sizes of `arguments`, as the peers do.
template <class Body>
Call compile_for(const std::vector<lt::Tensor>& arguments, Body body) {
  std::vector<lt::Spec> specs;
  specs.reserve(arguments.size());
  for (const lt::Tensor& argument : arguments)
    specs.push_back({argument.dtype(), argument.shape()});
  return {lt::compile(std::move(body), specs, {.device = arguments.at(0).device()}), arguments};
}

struct Workload {
  std::string name;
  std::function<Call(Data&)> prepare;
};

/// The rows of the speed table. Each has its twin in peers/workloads.py.
std::vector<Workload> workloads();
/// Those that only a GPU runs.
std::vector<Workload> large_workloads();

inline constexpr std::int64_t filter_width = 64;

/// The function of the row `filter`, on `f32[rows, filter_width]` and a score for each row.
lt::Function compile_filter(Data& data, const lt::Dim& rows);

}  // namespace bench
