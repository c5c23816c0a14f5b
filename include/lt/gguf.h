#pragma once

// GGUF, the format of llama.cpp: versions 2 and 3, little-endian. Errors and limits are those of
// lt/io.h.

#include <lt/io.h>
#include <lt/quantized.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lt {

/// An open file, from which any thread may read tensors. Copies share it.
class LT_API Gguf {
 public:
  /// Integers of all widths are `int64_t`, but for those too large for it, which are `double`. In
  /// an array, so are flags.
  using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
                             std::vector<double>, std::vector<std::string>>;
  using Metadata = std::map<std::string, Value, std::less<>>;

  struct Entry {
    std::string type;                 ///< Such as "F16" or "Q4_K".
    std::vector<std::int64_t> sizes;  ///< The outermost first, which is not the file's order.
    bool is_quantized = false;        ///< Whether `quantized` reads it.
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  /// Reads and checks the header. Quantised tensors are never mapped.
  explicit Gguf(const std::filesystem::path& path, const LoadOptions& options = {},
                Location where = Location::current());

  const Metadata& metadata() const;
  const Entries& entries() const;

  /// Reads a tensor, and dequantises it to `f32` if need be. Throws `ErrorKind::argument` for an
  /// unknown name, and `ErrorKind::type` for a type that we lack.
  Tensor tensor(std::string_view name, Location where = Location::current()) const;
  /// Reads a tensor of type Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q4_K, Q5_K or Q6_K. All dimensions but
  /// the last become its rows.
  Quantized quantized(std::string_view name, Location where = Location::current()) const;

 private:
  struct File;
  std::shared_ptr<File> file_;
};

}  // namespace lt
