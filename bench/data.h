#pragma once

#include <lt/io.h>
#include <lt/tensor.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace bench {

/// A workload's inputs and weights: random, or from the file that the peers read too.
class Data {
 public:
  Data() = default;
  explicit Data(const std::filesystem::path& path) : file_(lt::load(path)) {}

  /// Normally distributed `f32` values. A file's tensor must have these sizes.
  lt::Tensor normal(const std::string& name, const std::vector<std::int64_t>& sizes,
                    float deviation = 1);

 private:
  std::optional<lt::NamedTensors> file_;
  std::mt19937 generator_;
};

}  // namespace bench
