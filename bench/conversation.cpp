#include "conversation.h"

#include <lt/runtime.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>

#include "timings.h"

namespace bench {
namespace {

lt::DType stored_type(lt::DType type) {
  if (!lt::is_floating(type)) return lt::i64;
  return type == lt::f64 ? lt::f64 : lt::f32;
}

/// Returns the layouts of what it wrote, as JSON.
std::string write_results(const std::vector<lt::Tensor>& results, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  std::ostringstream layouts;
  const char* separator = "";
  for (const lt::Tensor& result : results) {
    const lt::DType stored = stored_type(result.dtype());
    const lt::Span<std::byte> bytes = result.to(lt::Device()).to(stored).contiguous().bytes();
    file.write(reinterpret_cast<const char*>(bytes.data()),
               static_cast<std::streamsize>(bytes.size()));
    layouts << separator << R"({"dtype": ")" << stored << R"(", "shape": )"
            << lt::Shape(result.sizes()) << '}';
    separator = ", ";
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
  return '[' + layouts.str() + ']';
}

double seconds_per_call(const std::function<void()>& call, std::int64_t calls) {
  const double seconds = seconds_of([&] {
    for (std::int64_t i = 0; i < calls; ++i) call();
  });
  return seconds / static_cast<double>(calls);
}

/// Reading from std::cin flushes the answer before it.
bool read_line(std::string& line) { return std::getline(std::cin, line) && !line.empty(); }

}  // namespace

void for_each_row(const std::function<void(const Row&)>& contend) {
  std::cout << "started\n";
  Row row;
  if (const char* name = std::getenv("LT_BENCH_DEVICE")) row.device = lt::Device(name);
  while (read_line(row.name) && read_line(row.data) && read_line(row.results)) contend(row);
}

void report_first_call(const std::string& version,
                       const std::function<std::vector<lt::Tensor>()>& call, const Row& row,
                       double compile_seconds) {
  std::vector<lt::Tensor> results;
  const double call_seconds = seconds_of([&] { results = call(); });
  const std::string layouts = write_results(results, row.results);
  results.clear();
  lt::release_memory();
  std::cout << R"({"version": ")" << version << R"(", "layouts": )" << layouts
            << R"(, "compile_seconds": )" << compile_seconds << R"(, "first_call_seconds": )"
            << call_seconds << "}\n";
}

void answer_requests(const std::function<void()>& call) {
  for (std::string request; read_line(request);) {
    std::int64_t samples = 0;
    std::int64_t calls = 0;
    std::istringstream(request) >> samples >> calls;
    std::vector<double> times(samples);
    for (double& time : times) time = seconds_per_call(call, calls);
    for (const double time : times) std::cout << time << ' ';
    std::cout << '\n';
  }
}

}  // namespace bench
