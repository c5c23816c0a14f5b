#pragma once

namespace lt::kernels {

/// How many more bytes of private, writable memory the process may map, going by its limits and by
/// strict overcommit. Infinite if nothing bounds that. Asking maps nothing.
double spare_address_space();

}  // namespace lt::kernels
