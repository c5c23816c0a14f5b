#include "conversation.h"

#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

/// Returns the layout of what it wrote, as JSON.
template <class Element>
std::string write_as(const lt::Tensor& result, std::ostream& file) {
  const std::vector<Element> values = result.to_vector<Element>();
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size() * sizeof(Element)));
  std::ostringstream layout;
  layout << R"({"dtype": ")" << lt::dtype_of<Element>() << R"(", "shape": )" << result.shape()
         << '}';
  return layout.str();
}

double seconds_per_call(const std::function<void()>& call, std::int64_t calls) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t i = 0; i < calls; ++i) call();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(calls);
}

}  // namespace

void report_results(const std::string& version, const std::vector<lt::Tensor>& results,
                    const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  std::string layouts;
  for (const lt::Tensor& result : results) {
    if (!layouts.empty()) layouts += ", ";
    layouts += lt::is_floating(result.dtype()) ? write_as<float>(result, file)
                                               : write_as<std::int64_t>(result, file);
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
  std::cout << R"({"version": ")" << version << R"(", "layouts": [)" << layouts << "]}\n";
}

// Reading from std::cin flushes the answer before it.
void answer_requests(const std::function<void()>& call) {
  std::int64_t samples = 0;
  std::int64_t calls = 0;
  while (std::cin >> samples >> calls) {
    std::vector<double> times(samples);
    for (double& time : times) time = seconds_per_call(call, calls);
    for (const double time : times) std::cout << time << ' ';
    std::cout << '\n';
  }
}

}  // namespace bench
