// A program that knows lt only as an installed package.

#include <lt/lt.h>

#include <iostream>
#include <vector>

namespace {

// A matmul and a fused loop, which between them need every library that lt links.
bool computes() {
  const lt::Tensor weight = lt::tensor(std::vector<float>{1, 2, -3, -4}, {2, 2});
  const lt::Function layer =
      lt::compile([&](const lt::Tensor& x) { return lt::relu(lt::linear(x, weight)) + 1; },
                  {lt::Spec{lt::f32, {lt::Dim::up_to(8), 2}}});
  return layer({lt::ones({1, 2})}).front().to_vector<float>() == std::vector<float>{4, 1};
}

bool errors_cross_the_library_boundary() {
  try {
    lt::matmul(lt::ones({2, 3}), lt::ones({2, 3}));
  } catch (const lt::Error& error) {
    return error.kind() == lt::ErrorKind::shape;
  }
  return false;
}

}  // namespace

int main() {
  if (!computes()) {
    std::cerr << "the compiled function gave a wrong result\n";
    return 1;
  }
  if (!errors_cross_the_library_boundary()) {
    std::cerr << "a wrong shape did not throw a shape error\n";
    return 1;
  }
}
