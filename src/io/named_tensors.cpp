#include <lt/io.h>

#include <algorithm>

#include "io/quote.h"

namespace lt {
namespace {

/// Checkpoints of one model often differ by a prefix, as in "bert.pooler.dense.bias".
std::string hint(const NamedTensors& tensors, std::string_view name) {
  if (tensors.empty()) return "it holds none";
  const auto similar = std::ranges::find_if(tensors, [&](const auto& entry) {
    return entry.first.ends_with("." + std::string(name)) || name.ends_with("." + entry.first);
  });
  if (similar != tensors.end()) return "it has " + io::quote(similar->first);
  return "it holds " + std::to_string(tensors.size()) + ", starting with " +
         io::quote(tensors.begin()->first);
}

}  // namespace

Tensor NamedTensors::at(std::string_view name, Location where) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    throw Error(
        ErrorKind::argument, "at",
        io::quote(path_.string()) + " has no tensor " + io::quote(name) + "; " + hint(*this, name),
        where);
  }
  if (const auto foreign = foreign_types_.find(name); foreign != foreign_types_.end()) {
    throw Error(ErrorKind::type, "at",
                "tensor " + io::quote(name) + " of " + io::quote(path_.string()) +
                    " has the type " + io::quote(foreign->second) + ", which lt does not support",
                where);
  }
  return found->second;
}

}  // namespace lt
