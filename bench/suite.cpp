// Times every workload on random data with Google Benchmark.

#include <benchmark/benchmark.h>

#include <optional>
#include <utility>

#include "workloads.h"

namespace {

class WorkloadBenchmark {
 public:
  explicit WorkloadBenchmark(bench::Workload workload) : workload_(std::move(workload)) {}

  void operator()(benchmark::State& state) {
    // The library comes here several times while it settles on a number of iterations.
    if (!call_) {
      bench::Data data;
      call_ = workload_.prepare(data);
      (*call_)();  // Weights may be packed by the first call.
    }
    const bench::Call& call = *call_;
    for ([[maybe_unused]] auto iteration : state) call();
  }

 private:
  bench::Workload workload_;
  std::optional<bench::Call> call_;
};

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  for (const bench::Workload& workload : bench::workloads()) {
    benchmark::RegisterBenchmark(workload.name.c_str(), WorkloadBenchmark(workload))
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
