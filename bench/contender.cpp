// lt's side of bench/compare. peers/process.py describes the conversation.

#include <lt/lt.h>

#include <chrono>
#include <cstdint>
#include <exception>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "workloads.h"

namespace {

bench::Call prepare(const std::string& row, bench::Data data) {
  for (const bench::Workload& workload : bench::workloads()) {
    if (workload.name == row) return workload.prepare(data);
  }
  throw std::runtime_error("bench/workloads.cpp has no row " + row);
}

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

void report_results(const std::vector<lt::Tensor>& results, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  std::string layouts;
  for (const lt::Tensor& result : results) {
    if (!layouts.empty()) layouts += ", ";
    layouts += lt::is_floating(result.dtype()) ? write_as<float>(result, file)
                                               : write_as<std::int64_t>(result, file);
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
  std::cout << R"({"version": ")" << LT_VERSION << R"(", "layouts": [)" << layouts << "]}\n";
}

double seconds_per_call(const bench::Call& call, std::int64_t calls) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t i = 0; i < calls; ++i) call();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(calls);
}

// Reading from std::cin flushes the answer before it.
void answer_requests(const bench::Call& call) {
  std::int64_t samples = 0;
  std::int64_t calls = 0;
  while (std::cin >> samples >> calls) {
    std::vector<double> times(samples);
    for (double& time : times) time = seconds_per_call(call, calls);
    for (const double time : times) std::cout << time << ' ';
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) {
    std::cerr << "usage: lt_contender ROW THREADS DATA RESULTS (bench/compare runs this)\n";
    return 2;
  }
  try {
    lt::set_num_threads(std::stoi(argv[2]));
    const bench::Call call = prepare(argv[1], bench::Data(argv[3]));
    report_results(call(), argv[4]);
    answer_requests(call);
  } catch (const std::exception& error) {
    std::cerr << "lt_contender: " << error.what() << '\n';
    return 1;
  }
}
