#pragma once

#include "support/tensors.h"

namespace lt::test {

using Tensors = std::vector<Tensor>;

class Ranks : public testing::Test {
 protected:
  /// What a rank has, so that each can work out the result alone.
  static Tensor data_of(int owner, const Shape& shape, DType dtype = f32) {
    Random random(owner);
    return random_tensor(random, shape, dtype);
  }

  /// Every rank's, along a new first dimension.
  Tensor data_of_all(const Shape& shape, DType dtype = f32) const {
    Tensors all;
    all.reserve(size);
    for (int owner = 0; owner < size; ++owner) all.push_back(data_of(owner, shape, dtype));
    return stack(all);
  }

  static std::vector<Spec> specs_of(const Tensors& tensors) {
    std::vector<Spec> specs;
    specs.reserve(tensors.size());
    for (const Tensor& x : tensors) specs.push_back({x.dtype(), x.shape()});
    return specs;
  }

  /// The results in lazy code, and then those of a compiled function.
  static std::vector<Tensors> both_ways(const Function::Body& body, const Tensors& inputs) {
    return {body(inputs), compile(body, specs_of(inputs))(inputs)};
  }

  const Group world = Group::world();
  const int rank = world.rank();
  const int size = world.size();
  const int last = size - 1;
};

}  // namespace lt::test
