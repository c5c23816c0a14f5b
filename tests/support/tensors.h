#pragma once

#include <gmock/gmock.h>
#include <lt/lt.h>

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

namespace lt::test {

using Random = std::mt19937_64;

/// In [low, high].
inline std::int64_t between(Random& random, std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(high - low + 1));
}

/// Evaluated. Reals lie in [-2, 2), and integers in [-100, 100) before they wrap to their type.
Tensor random_tensor(Random& random, const Shape& shape, DType dtype = f32);

/// The special values, and every `step`th bit pattern, which covers all exponents.
std::vector<float> float_sweep(std::uint64_t step);

inline Tensor floats(const std::vector<float>& values) { return tensor(values); }
inline Tensor longs(const std::vector<std::int64_t>& values) { return tensor(values); }
inline std::vector<double> values(const Tensor& x) { return x.to_vector<double>(); }

/// One type and shape, and `|got - want| <= tolerance * (1 + |want|)`. NaN matches NaN. With no
/// tolerance the bits must be equal, signs of zeros included.
testing::AssertionResult matches(const Tensor& got, const Tensor& want, double tolerance = 0);

/// The message of the `Error` that `action` throws, which must be of this kind.
std::string error_from(ErrorKind kind, const std::function<void()>& action);

/// How far one counter moves during `action`.
std::int64_t counted(std::int64_t Metrics::* counter, const std::function<void()>& action);

/// The most memory that `action` uses at once, beyond what was live before.
std::int64_t extra_bytes(const std::function<void()>& action);

/// Sets the thread count for a while.
class Threads {
 public:
  explicit Threads(int count) { set_num_threads(count); }
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() { set_num_threads(before_); }  // NOLINT(bugprone-exception-escape): it was valid.

 private:
  int before_ = num_threads();
};

}  // namespace lt::test
