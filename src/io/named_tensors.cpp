#include <lt/io.h>

#include <algorithm>
#include <utility>

#include "io/common/entry.h"
#include "io/common/quote.h"

namespace lt {
namespace {

/// Returns a hint for the error about a missing name. It looks for the name with or without a
/// prefix, since checkpoints of one model often differ by one, as in "bert.pooler.dense.bias".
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

NamedTensors::NamedTensors(std::initializer_list<Map::value_type> pairs, Location where) {
  for (const auto& [name, tensor] : pairs) add(name, tensor, where);
}

Tensor NamedTensors::at(std::string_view name, Location where) const {
  const auto owner = [&] { return path_.empty() ? "the collection" : io::quote(path_.native()); };
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    throw Error(ErrorKind::argument, "at",
                owner() + " has no tensor " + io::quote(name) + "; " + hint(*this, name), where);
  }
  if (const auto type = unsupported_.find(name); type != unsupported_.end()) {
    throw Error(ErrorKind::type, "at",
                "tensor " + io::quote(name) + " of " + owner() + " " +
                    io::unsupported_type_message(type->second),
                where);
  }
  return found->second;
}

void NamedTensors::set(std::string_view name, Tensor tensor) {
  const std::string key(name);
  tensors_.insert_or_assign(key, std::move(tensor));
  unsupported_.erase(key);
}

bool NamedTensors::erase(std::string_view name) {
  const std::string key(name);  // `name` may be the very string that is about to go.
  unsupported_.erase(key);
  return tensors_.erase(key) != 0;
}

void NamedTensors::add(std::string_view name, Tensor tensor, Location where) {
  if (!tensors_.emplace(name, std::move(tensor)).second) {
    throw Error(ErrorKind::argument, "NamedTensors", "the name " + io::quote(name) + " comes twice",
                where);
  }
}

}  // namespace lt
