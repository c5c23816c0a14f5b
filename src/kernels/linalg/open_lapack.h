#pragma once

#include <string>

namespace lt::kernels {

/// Loads the system's LAPACKE, and returns its handle for `dlsym`. Throws if there is none.
void* open_lapack();

[[noreturn]] void throw_missing_lapack(const std::string& reason);

}  // namespace lt::kernels
