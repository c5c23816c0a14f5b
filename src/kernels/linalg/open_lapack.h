#pragma once

#include <cstddef>
#include <string>

namespace lt::kernels {

/// Loads the system's LAPACKE, and returns its handle for `dlsym`. Throws if there is none. With
/// `single_threaded`, an OpenBLAS that this brings in starts no threads.
void* open_lapack(bool single_threaded);

/// Whether the address space has room for so many more of OpenBLAS's buffers. It maps one for each
/// thread that uses it, and if that fails it tries again for ever.
bool has_room_for_blas_buffers(std::size_t count);

[[noreturn]] void throw_missing_lapack(const std::string& reason);
[[noreturn]] void throw_no_room_for_lapack();

}  // namespace lt::kernels
