#pragma once

#include <lt/device.h>
#include <lt/io.h>
#include <lt/tensor.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace bench {

/// A workload's inputs and weights: random, or from the file that the peers read too. A file's
/// tensor must have the type and sizes asked for.
class Data {
 public:
  Data() = default;
  Data(const std::filesystem::path& path, lt::Device device)
      : file_(lt::load(path)), device_(std::move(device)) {}

  /// Normally distributed `f32` values.
  lt::Tensor normal(const std::string& name, const std::vector<std::int64_t>& sizes,
                    float deviation = 1);
  /// `f32` values in [0, 1).
  lt::Tensor uniform(const std::string& name, const std::vector<std::int64_t>& sizes);
  /// `i64` values in [0, limit).
  lt::Tensor integers(const std::string& name, const std::vector<std::int64_t>& sizes,
                      std::int64_t limit);

 private:
  template <class Distribution>
  lt::Tensor load_or_draw(const std::string& name, const std::vector<std::int64_t>& sizes,
                          Distribution distribution);

  std::optional<lt::NamedTensors> file_;
  lt::Device device_;
  std::mt19937 generator_;
};

}  // namespace bench
