// What a sequence length that it has not seen costs an encoder compiled for symbolic tokens.
// peers/jax_new_length.py does the same with XLA.

#include <lt/lt.h>

#include <cstdint>
#include <exception>
#include <iomanip>
#include <iostream>
#include <string>

#include "models.h"
#include "timings.h"

namespace {

void measure(bench::Data data, std::int64_t length) {
  constexpr std::int64_t width = bench::Encoder::width;
  const lt::Function encoder = lt::compile(
      bench::Encoder(data), {{lt::f32, {1, lt::Dim::between(1, 512, "tokens"), width}}});
  const lt::Tensor seen = data.normal("x", {1, 128, width});
  const lt::Tensor unseen = seen.narrow(1, 0, length).clone();
  lt::eval(unseen);
  encoder({seen});

  const std::int64_t before = lt::metrics().compiles;
  lt::Tensor result;
  const double seconds = bench::seconds_of([&] { result = encoder({unseen})[0]; });
  std::cout << std::setprecision(9) << R"({"compiles": )" << lt::metrics().compiles - before
            << R"(, "seconds": )" << seconds << R"(, "result": [)";
  const char* separator = "";
  for (const float value : result.to_vector<float>()) {
    std::cout << separator << value;
    separator = ", ";
  }
  std::cout << "]}\n";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: lt_new_length THREADS DATA LENGTH (bench/compare runs this)\n";
    return 2;
  }
  try {
    lt::set_num_threads(std::stoi(argv[1]));
    measure(bench::Data(argv[2], lt::Device()), std::stoll(argv[3]));
  } catch (const std::exception& error) {
    std::cerr << "lt_new_length: " << error.what() << '\n';
    return 1;
  }
}
