#pragma once

#include <string_view>

#include "io/common/entry.h"
#include "io/common/source.h"

namespace lt::io {

/// Parses the Python literal of an .npy header, which gives the type's name, the order and the
/// sizes: `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }`.
Entry parse_npy_dictionary(std::string_view text, const Source& source);

}  // namespace lt::io
