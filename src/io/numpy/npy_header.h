#pragma once

// An .npy file is a magic string, a version, a length, that many bytes of a Python dictionary that
// describes the array, and then its elements.

#include <lt/tensor.h>

#include <string>

#include "io/common/entry.h"
#include "io/common/header_budget.h"
#include "io/common/source.h"

namespace lt::io {

/// Reads the header and checks it in full, so that the entry's bytes are known to be in `source`.
/// An entry of an unsupported type has no bytes. The header's text is charged to `budget`.
Entry read_npy_header(Source& source, HeaderBudget& budget);

/// Returns everything that precedes the row-major elements of `tensor` in its .npy file.
std::string npy_header_for(const Tensor& tensor);

}  // namespace lt::io
