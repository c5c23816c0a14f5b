#include "device/cuda/queue.h"

#include <algorithm>
#include <utility>

namespace lt::cuda {
namespace {

/// The device is idle while the first batch of a call fills, so batches are short.
constexpr std::size_t kMostCommands = 32;
/// To launch a graph costs about as much as to launch two kernels.
constexpr std::size_t kLeastForGraph = 3;
constexpr std::size_t kMostGraphs = 512;
constexpr std::size_t kMostSeen = 8 * kMostGraphs;

std::uint64_t hash_of(const std::vector<Command>& batch) {
  std::uint64_t hash = 0;
  const auto mix = [&](std::uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 32U;
  };
  for (const Command& command : batch) {
    mix(reinterpret_cast<std::uintptr_t>(command.launcher.get()));
    std::ranges::for_each(command.words, mix);
  }
  return hash;
}

void enqueue_all(const std::vector<Command>& batch, CUstream stream) {
  for (const Command& command : batch) command.launcher->enqueue(stream, command.words);
}

}  // namespace

Queue::Queue(CUcontext context, bool uses_graphs) : context_(context), uses_graphs_(uses_graphs) {
  const ContextScope scope(context_);
  // This kind of stream is ordered with the default one, which most host programs use. The other
  // kind keeps a capture from disturbing that.
  check(driver().cuStreamCreate(&stream_, CU_STREAM_DEFAULT), "cuStreamCreate");
  check(driver().cuStreamCreate(&capturing_stream_, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
}

void Queue::add(Command command) {
  const std::scoped_lock lock(mutex_);
  batch_.push_back(std::move(command));
  if (batch_.size() < kMostCommands) return;
  const ContextScope scope(context_);
  flush();
}

void Queue::after_commands(const std::function<void(CUstream)>& action) {
  const ContextScope scope(context_);
  {
    const std::scoped_lock lock(mutex_);
    flush();
  }
  action(stream_);
}

void Queue::at_once(const std::function<void(CUstream)>& action) const {
  const ContextScope scope(context_);
  action(stream_);
}

void Queue::flush() {
  const Batch batch = std::exchange(batch_, {});
  if (!failure_.empty()) throw Failure(failure_);
  try {
    if (CUgraphExec graph = graph_for(batch)) {
      check(driver().cuGraphLaunch(graph, stream_), "cuGraphLaunch");
    } else {
      enqueue_all(batch, stream_);
    }
  } catch (const std::exception& error) {
    failure_ = error.what();
    // No later call gets as far as waiting, and the caller may now free what the kernels use.
    driver().cuStreamSynchronize(stream_);
    throw Failure(failure_);
  }
}

CUgraphExec Queue::graph_for(const Batch& batch) {
  if (!uses_graphs_ || batch.size() < kLeastForGraph) return nullptr;
  const std::uint64_t hash = hash_of(batch);
  auto found = replays_.find(hash);
  if (found == replays_.end()) {
    if (seen_.size() >= kMostSeen) seen_.clear();
    if (seen_.insert(hash).second) return nullptr;
    if (replays_.size() >= kMostGraphs) {
      const auto oldest = std::ranges::min_element(
          replays_, {}, [](const auto& entry) { return entry.second.last_use; });
      // If the graphs in use do not all fit, to capture each again on every call would be slower
      // than to have none.
      if (clock_++ - oldest->second.last_use < kMostSeen) return nullptr;
      replays_.erase(oldest);
    }
    found = replays_.emplace(hash, Replay{batch, capture(batch)}).first;
  }
  found->second.last_use = ++clock_;
  return found->second.batch == batch ? found->second.graph.get() : nullptr;
}

Queue::OwnedGraph Queue::capture(const Batch& batch) const {
  const DriverApi& api = driver();
  if (api.cuStreamBeginCapture(capturing_stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) !=
      CUDA_SUCCESS)
    return nullptr;
  bool is_whole = true;
  try {
    enqueue_all(batch, capturing_stream_);
  } catch (const std::exception&) {
    is_whole = false;  // The batch is launched directly, and reports any fault of its own then.
  }
  CUgraph graph = nullptr;
  if (api.cuStreamEndCapture(capturing_stream_, &graph) != CUDA_SUCCESS) return nullptr;
  CUgraphExec executable = nullptr;
  is_whole = is_whole && api.cuGraphInstantiateWithFlags(&executable, graph, 0) == CUDA_SUCCESS;
  api.cuGraphDestroy(graph);
  return OwnedGraph(is_whole ? executable : nullptr);
}

}  // namespace lt::cuda
