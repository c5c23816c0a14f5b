// lt's side of bench/compare.

#include <lt/lt.h>

#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

#include "conversation.h"
#include "workloads.h"

namespace {

bench::Call prepare(const std::string& row, bench::Data data) {
  for (const bench::Workload& workload : bench::workloads()) {
    if (workload.name == row) return workload.prepare(data);
  }
  throw std::runtime_error("bench/workloads.cpp has no row " + row);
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
    bench::report_results(LT_VERSION, call(), argv[4]);
    bench::answer_requests(call);
  } catch (const std::exception& error) {
    std::cerr << "lt_contender: " << error.what() << '\n';
    return 1;
  }
}
