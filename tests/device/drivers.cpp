#include "device/drivers.h"

#include <dlfcn.h>

#include <stdexcept>

#include "support/tensors.h"

namespace lt::test {

Device sample_device() { return load_driver(LT_SAMPLE_DRIVER).at(0); }

Mock::Mock() {
  static int copies = 0;
  name_ = "mock" + std::to_string(++copies);
  std::filesystem::copy_file(LT_MOCK_DRIVER, path());
  void* library = dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  state_ = reinterpret_cast<decltype(&lt_mock_state)>(dlsym(library, "lt_mock_state"))();
  // The table outlives this object.
  name_.copy(state_->name.data(), state_->name.size() - 1);
  state_->table.name = state_->name.data();
}

Tensor on(const Device& device, const Tensor& x) {
  const Tensor moved = x.to(device);
  eval(moved);
  return moved;
}

testing::AssertionResult cpu_works() {
  const Tensor x = floats({1, 2, 3});
  return matches(matmul(x, x).view({1}) + x, floats({15, 16, 17}));
}

}  // namespace lt::test
