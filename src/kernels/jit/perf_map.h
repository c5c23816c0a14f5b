#pragma once

#include <cstddef>
#include <string_view>

namespace lt::kernels {

/// Appends to /tmp/perf-PID.map, where Linux's `perf` looks up generated code. The name must be one
/// line. Throws if the file cannot be written.
void add_to_perf_map(const void* code, std::size_t bytes, std::string_view name);

}  // namespace lt::kernels
