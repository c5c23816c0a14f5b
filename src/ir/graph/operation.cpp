#include "ir/graph/operation.h"

namespace lt::ir {

bool same(const Operation& a, const Operation& b) {
  return a.op == b.op && same(a.type, b.type) && a.attributes.equals(b.attributes);
}

std::uint64_t hash(const Operation& operation) {
  // Part of the name stands for the primitive. Its address would differ from run to run, and with
  // it the names of dumps.
  const std::string_view name = operation.op->name;
  std::uint64_t result = (((name.size() * 128) + name[1]) * 128) + name.back();
  result = mix((result * 16) + static_cast<int>(operation.type.dtype), operation.attributes.hash());
  for (const Dim& size : operation.type.shape) result = mix(result, hash(size));
  return result;
}

}  // namespace lt::ir
