#pragma once

#include <lt/gguf.h>

#include "io/common/header_budget.h"
#include "io/disk/input_file.h"
#include "io/gguf/blocks.h"

namespace lt::io {

struct GgufTensor {
  Entry entry;  ///< Without bytes if we lack its type.
  const BlockFormat* blocks = nullptr;
};

struct GgufHeader {
  Gguf::Metadata metadata;
  std::map<std::string, GgufTensor, std::less<>> tensors;
};

/// Every tensor that it describes lies inside the file, and apart from the others.
GgufHeader read_gguf_header(InputFile& file, HeaderBudget& budget);

}  // namespace lt::io
