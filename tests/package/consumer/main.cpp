// A program that knows lt only as an installed package.
//
// Usage: consumer SAMPLE_DRIVER [PREFIX], with the prefix if the OpenCL plug-in is installed there.
//        consumer --ranks, as one of two.

#include <lt/lt.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace {

// A matmul and a fused loop.
bool computes(const lt::Device& device) {
  const lt::Tensor weight = lt::tensor(std::vector<float>{1, 2, -3, -4}, {2, 2});
  const lt::Function layer =
      lt::compile([&](const lt::Tensor& x) { return lt::relu(lt::linear(x, weight)) + 1; },
                  {lt::Spec{lt::f32, {lt::Dim::up_to(8), 2}}}, {.device = device, .strict = true});
  const lt::Tensor result = layer({lt::ones({1, 2})}).front();
  return result.device() == device && result.to_vector<float>() == std::vector<float>{4, 1};
}

bool errors_cross_the_library_boundary() {
  try {
    lt::matmul(lt::ones({2, 3}), lt::ones({2, 3}));
  } catch (const lt::Error& error) {
    return error.kind() == lt::ErrorKind::shape;
  }
  return false;
}

// The process's map shows which file was loaded, even on a machine that has no OpenCL device.
bool finds_opencl_under(const std::filesystem::path& prefix) {
  try {
    std::cout << lt::Device("opencl").description() << '\n';
  } catch (const lt::Error& error) {
    std::cout << error.what() << '\n';
  }
  const std::string folder = std::filesystem::canonical(prefix);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with("/lt-driver-opencl.so")) return line.find(folder) != std::string::npos;
  }
  return false;
}

}  // namespace

int main(int count, char** words) try {
  if (count < 2) {
    std::cerr << "the sample driver was not given\n";
    return 1;
  }
  if (words[1] == std::string("--ranks"))
    return lt::all_reduce(lt::ones({}), lt::Group::world()).item<float>() == 2 ? 0 : 1;
  if (!computes(lt::Device()) || !computes(lt::load_driver(words[1]).at(0))) {
    std::cerr << "the compiled function gave a wrong result\n";
    return 1;
  }
  if (!errors_cross_the_library_boundary()) {
    std::cerr << "a wrong shape did not throw a shape error\n";
    return 1;
  }
  if (count > 2 && !finds_opencl_under(words[2])) {
    std::cerr << "the installed OpenCL plug-in was not found\n";
    return 1;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
