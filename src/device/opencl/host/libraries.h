#pragma once

// Finds the shared library that a function is in, and whether that library belongs to OpenCL.
// signals.h uses this to tell an implementation's signal handlers from the host's.

#include <link.h>

#include <cstdint>
#include <vector>

namespace lt::opencl {

/// The `l_addr` of the program and of each library.
std::vector<std::uintptr_t> loaded_libraries();

/// Null if no library or program has the address.
const link_map* library_of(const void* address);

/// Whether this is an OpenCL implementation, or something that one links, such as LLVM. The C and
/// C++ libraries, which everyone links, do not count.
bool is_part_of_opencl(const link_map& library);

}  // namespace lt::opencl
