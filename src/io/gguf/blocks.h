#pragma once

// GGUF's tensor types. A quantised one stores each row as *blocks* of codes with their scales.

#include <lt/quantized.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "io/common/entry.h"
#include "io/common/source.h"

namespace lt::io {

struct BlockParts;

struct BlockFormat {
  int bits;
  std::int64_t group;            ///< So many elements have one scale.
  std::int64_t elements, bytes;  ///< Of a block.
  bool has_offsets;
  void (*unpack)(const std::uint8_t* block, const BlockParts& to);
};

/// It has neither a `dtype` nor `blocks` if we lack it.
struct GgufType {
  std::uint32_t id;
  std::string_view name;
  std::optional<DType> dtype{};
  const BlockFormat* blocks = nullptr;
};

/// Null for a number that we do not know.
const GgufType* find_gguf_type(std::uint32_t id);

Quantized read_blocks(Source& source, const Entry& entry, const BlockFormat& format,
                      Location where);

}  // namespace lt::io
