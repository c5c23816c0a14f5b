#include "data.h"

#include <lt/ops/create.h>
#include <lt/runtime.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <sstream>
#include <stdexcept>

namespace bench {

template <class Distribution>
lt::Tensor Data::load_or_draw(const std::string& name, const std::vector<std::int64_t>& sizes,
                              Distribution distribution) {
  using Element = Distribution::result_type;
  if (file_) {
    lt::Tensor tensor = file_->at(name);
    // Otherwise the suite and the comparison could time different work under one name.
    if (tensor.dtype() != lt::dtype_of<Element>() || tensor.sizes() != sizes) {
      std::ostringstream message;
      message << name << " is " << tensor.dtype() << tensor.shape() << " for the peers, but "
              << lt::dtype_of<Element>() << lt::Shape(sizes) << " here";
      throw std::runtime_error(message.str());
    }
    tensor = tensor.to(device_);
    lt::eval(tensor);
    return tensor;
  }
  std::vector<Element> values(
      std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies<>()));
  std::ranges::generate(values, [&] { return distribution(generator_); });
  return lt::tensor(values, sizes);
}

lt::Tensor Data::normal(const std::string& name, const std::vector<std::int64_t>& sizes,
                        float deviation) {
  return load_or_draw(name, sizes, std::normal_distribution<float>(0, deviation));
}

lt::Tensor Data::uniform(const std::string& name, const std::vector<std::int64_t>& sizes) {
  return load_or_draw(name, sizes, std::uniform_real_distribution<float>());
}

lt::Tensor Data::integers(const std::string& name, const std::vector<std::int64_t>& sizes,
                          std::int64_t limit) {
  return load_or_draw(name, sizes, std::uniform_int_distribution<std::int64_t>(0, limit - 1));
}

}  // namespace bench
