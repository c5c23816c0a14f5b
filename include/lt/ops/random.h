#pragma once

// Random tensors. An operator reserves a range of its generator's counter when it is called, and
// its elements are a pure function of the seed and that range. In a compiled function, each call
// reserves anew. The numbers differ from PyTorch's for the same seed.

#include <lt/tensor.h>

#include <cstdint>
#include <memory>
#include <optional>

namespace lt {

namespace record {
class RandomStream;
}

/// A source of random numbers, which any thread may use. Copies share their state.
class LT_API Generator {
 public:
  explicit Generator(std::uint64_t seed);

  /// Starts again.
  void manual_seed(std::uint64_t seed) const;
  /// Where it stands, as a 0-d `i64` that can be saved. `set_state` goes on from there.
  Tensor state(Location where = Location::current()) const;
  void set_state(const Input& state) const;

 private:
  friend class record::RandomStream;
  std::shared_ptr<record::RandomStream> stream_;
};

/// Seeds the generator that is used where none is given. It starts with the seed 0.
LT_API void manual_seed(std::uint64_t seed);

/// Uniform in [0, 1). Without a type, this and `randn` are `f32`.
LT_API Tensor rand(const Shape& shape, std::optional<DType> dtype = {},
                   const std::optional<Generator>& generator = {},
                   Location where = Location::current());
/// Standard normal.
LT_API Tensor randn(const Shape& shape, std::optional<DType> dtype = {},
                    const std::optional<Generator>& generator = {},
                    Location where = Location::current());
/// Uniform in [low, high). Without a type, `i64`.
LT_API Tensor randint(const Dim& low, const Dim& high, const Shape& shape,
                      std::optional<DType> dtype = {},
                      const std::optional<Generator>& generator = {},
                      Location where = Location::current());
/// Indices drawn from each row of `weights`, which need not sum to 1.
LT_API Tensor multinomial(const Input& weights, const Dim& num_samples, Flag replacement = false,
                          const std::optional<Generator>& generator = {});

/// With the shape and the device of `x`, and its type unless one is given.
LT_API Tensor rand_like(const Input& x, std::optional<DType> dtype = {},
                        const std::optional<Generator>& generator = {});
LT_API Tensor randn_like(const Input& x, std::optional<DType> dtype = {},
                         const std::optional<Generator>& generator = {});
/// For training: each element is 0 with probability `p`, and else divided by 1 - p.
LT_API Tensor dropout(const Input& x, Real p = 0.5, const std::optional<Generator>& generator = {});
/// The integers below `n` in a random order. Without a type, `i64`.
LT_API Tensor randperm(const Dim& n, std::optional<DType> dtype = {},
                       const std::optional<Generator>& generator = {},
                       Location where = Location::current());

}  // namespace lt
