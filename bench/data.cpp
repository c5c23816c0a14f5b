#include "data.h"

#include <lt/ops/create.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>

namespace bench {

lt::Tensor Data::normal(const std::string& name, const std::vector<std::int64_t>& sizes,
                        float deviation) {
  if (file_) {
    lt::Tensor tensor = file_->at(name);
    // Otherwise the suite and the comparison could time different work under one name.
    if (tensor.sizes() != sizes) {
      throw std::runtime_error(name + " is " + lt::to_string(tensor.shape()) +
                               " for the peers, but " + lt::to_string(lt::Shape(sizes)) + " here");
    }
    return tensor;
  }
  std::vector<float> values(
      std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies<>()));
  std::normal_distribution<float> distribution(0, deviation);
  std::ranges::generate(values, [&] { return distribution(generator_); });
  return lt::tensor(values, sizes);
}

}  // namespace bench
