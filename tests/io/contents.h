#pragma once

// Tensors as text, to compare them bit for bit.

#include <lt/io.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lt::test_files {

inline std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline std::string bits_of(const Tensor& tensor) {
  if (!tensor.defined()) return "undefined";
  const Span<std::byte> bytes = tensor.to(Device()).contiguous().bytes();
  return std::string(to_string(tensor.dtype())) + to_string(tensor.shape()) +
         std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

inline TextMap bits_of(const NamedTensors& tensors) {
  TextMap bits;
  for (const auto& [name, tensor] : tensors) bits[name] = bits_of(tensor);
  return bits;
}

/// What must hold for any file at all: it is refused with an error that blames the file, or reading
/// and mapping give the same tensors. Returns whether it loaded, and throws if that does not hold.
template <class Load>
bool loads_consistently(Load load) {
  constexpr std::uint64_t max_bytes = 1 << 24;
  decltype(load(LoadOptions{})) copied;
  try {
    copied = load({.max_bytes = max_bytes});
  } catch (const Error& error) {
    for (const ErrorKind kind :
         {ErrorKind::file, ErrorKind::format, ErrorKind::type, ErrorKind::bound}) {
      if (error.kind() == kind && std::string_view(error.what()).starts_with("load")) return false;
    }
    throw;
  }
  if (bits_of(copied) != bits_of(load({.map = true}))) {
    throw std::logic_error("mapping gives other tensors than reading");
  }
  return true;
}

inline bool loads_consistently(const std::filesystem::path& path, bool as_npy) {
  if (as_npy)
    return loads_consistently([&](const LoadOptions& how) { return load_npy(path, how); });
  return loads_consistently([&](const LoadOptions& how) { return load(path, how); });
}

}  // namespace lt::test_files
