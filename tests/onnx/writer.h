#pragma once

// Writes small ONNX files. A message is its encoded fields, so adding two strings merges them. The
// numbers are those of the fields in onnx.proto.

#include <lt/onnx.h>

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "io/scratch_files.h"

namespace lt::test_onnx {

using Bytes = std::string;
using Names = std::vector<std::string>;
using Integers = std::vector<std::int64_t>;

inline constexpr int kFloat = 1;
inline constexpr int kUint8 = 2;
inline constexpr int kInt8 = 3;
inline constexpr int kInt32 = 6;
inline constexpr int kInt64 = 7;
inline constexpr int kString = 8;
inline constexpr int kBool = 9;
inline constexpr int kUint4 = 21;
inline constexpr int kInt4 = 22;
inline constexpr int kInt2 = 26;

inline Bytes varint(std::uint64_t value) {
  Bytes bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline Bytes number(int id, std::int64_t value) { return varint(id * 8) + varint(value); }

inline Bytes field(int id, const Bytes& bytes) {
  return varint(id * 8 + 2) + varint(bytes.size()) + bytes;
}

// Fields of a node.

inline Bytes attribute(const std::string& name, const Bytes& value) {
  return field(5, field(1, name) + value);
}
inline Bytes integer(const std::string& name, std::int64_t value) {
  return attribute(name, number(3, value));
}
inline Bytes integers(const std::string& name, const Integers& values) {
  Bytes list;
  for (const std::int64_t value : values) list += number(8, value);
  return attribute(name, list);
}
inline Bytes text(const std::string& name, const std::string& value) {
  return attribute(name, field(4, value));
}
inline Bytes body(const std::string& name, const Bytes& graph) {
  return attribute(name, field(6, graph));
}
inline Bytes domain(const std::string& name) { return field(7, name); }

// Fields of a graph.

/// A node with no name of its own goes by that of its first output. `id` is 7 in a function.
inline Bytes node(const std::string& op, const Names& inputs, const Names& outputs,
                  const Bytes& more = "", int id = 1) {
  Bytes bytes = field(4, op) + more;
  for (const std::string& name : inputs) bytes += field(1, name);
  for (const std::string& name : outputs) bytes += field(2, name);
  return field(id, bytes);
}

using Sizes = std::vector<std::variant<int, const char*>>;

inline Bytes input(const std::string& name, const Sizes& sizes, int type = kFloat) {
  Bytes shape;
  for (const auto& size : sizes)
    shape += field(1, size.index() == 0 ? number(1, get<0>(size)) : field(2, get<1>(size)));
  return field(11, field(1, name) + field(2, field(1, number(1, type) + field(2, shape))));
}

inline Bytes output(const std::string& name) { return field(12, field(1, name)); }

inline Bytes initializer(const std::string& name, int type, const Integers& sizes,
                         const Bytes& data) {
  Bytes bytes = field(8, name) + number(2, type) + data;
  for (const std::int64_t size : sizes) bytes += number(1, size);
  return field(5, bytes);
}
inline Bytes reals(const std::string& name, const Integers& sizes,
                   const std::vector<float>& values) {
  return initializer(name, kFloat, sizes, field(9, test_files::bytes_of(values)));
}
inline Bytes list(const std::string& name, const Integers& values) {
  return initializer(name, kInt64, {std::ssize(values)}, field(9, test_files::bytes_of(values)));
}
inline Bytes scalar(const std::string& name, std::int64_t value) {
  return initializer(name, kInt64, {}, number(7, value));
}

inline Bytes model(const Bytes& graph, int operator_set = 18) {
  return number(1, 8) + field(7, graph) + field(8, number(2, operator_set));
}

/// The file is gone when this returns.
inline OnnxModel opened(const Bytes& file, const OnnxOptions& options = {}) {
  return OnnxModel(test_files::ScratchFolder().write("model.onnx", file), options);
}

}  // namespace lt::test_onnx
