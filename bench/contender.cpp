// lt's side of bench/compare.

#include <lt/lt.h>

#include <algorithm>
#include <exception>
#include <filesystem>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "conversation.h"
#include "models.h"
#include "timings.h"
#include "workloads.h"

namespace {

void contend_compiled(const bench::Row& row) {
  std::vector<bench::Workload> workloads = bench::workloads();
  std::ranges::move(bench::large_workloads(), std::back_inserter(workloads));
  const auto workload = std::ranges::find(workloads, row.name, &bench::Workload::name);
  if (workload == workloads.end())
    throw std::runtime_error("bench/workloads.cpp has no row " + row.name);
  bench::Call call;
  double compile_seconds = 0;
  {
    bench::Data data(row.data, row.device);  // The caller's copy of the weights, which ends here.
    compile_seconds = bench::seconds_of([&] { call = workload->prepare(data); });
  }
  bench::report_first_call(LT_VERSION, std::cref(call), row, compile_seconds);
  bench::answer_requests(std::cref(call));
}

/// Every call records the encoder, looks its plan up and runs it.
void contend_lazily(const bench::Row& row) {
  bench::Data data(row.data, row.device);
  const bench::Encoder encoder(data);
  const lt::Tensor x = data.normal("x", {1, 128, bench::Encoder::width});
  const auto call = [&] {
    std::vector results{encoder(x)};
    lt::eval(results);
    return results;
  };
  bench::report_first_call(LT_VERSION, call, row);
  bench::answer_requests(call);
}

/// The model is compiled as its file declares it, for any value of the sizes that it leaves open.
void contend_on_model(lt::Precision precision, const bench::Row& row) {
  const std::filesystem::path file = row.data;
  bench::Call call;
  const double compile_seconds = bench::seconds_of(
      [&] { call.function = lt::OnnxModel(file).compile({.precision = precision}); });
  for (const lt::Spec& input : call.function.inputs())
    call.arguments.push_back(lt::load_npy(file.parent_path() / (input.name + ".npy")));
  bench::report_first_call(LT_VERSION, std::cref(call), row, compile_seconds);
  bench::answer_requests(std::cref(call));
}

std::function<void(const bench::Row&)> mode_called(const std::string& name) {
  if (name == "compiled") return contend_compiled;
  if (name == "lazy") return contend_lazily;
  if (name == "model") return std::bind_front(contend_on_model, lt::Precision::full);
  if (name == "bf16") return std::bind_front(contend_on_model, lt::Precision::bf16);
  if (name == "int8") return std::bind_front(contend_on_model, lt::Precision::int8);
  throw std::runtime_error("there is no mode " + name);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr
        << "usage: lt_contender compiled|lazy|model|bf16|int8 THREADS (bench/compare runs this)\n";
    return 2;
  }
  try {
    lt::set_num_threads(std::stoi(argv[2]));
    bench::for_each_row(mode_called(argv[1]));
  } catch (const std::exception& error) {
    std::cerr << "lt_contender: " << error.what() << '\n';
    return 1;
  }
}
