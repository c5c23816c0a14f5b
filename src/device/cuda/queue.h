#pragma once

// The device's one stream, and the replay of repeated work as CUDA graphs.
//
// Commands are not launched as they come, but collected in batches. A batch ends when it is full,
// or at anything that is no command, such as a transfer or a wait. A repeated call of a function
// gives the same batches, since the pool gives it the same memory. The second time that a batch
// occurs it is captured as a graph, and from then on one launch replays it.

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "device/cuda/api.h"

namespace lt::cuda {

/// A kernel, or a call of a library. What it enqueues depends on nothing but the words.
class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  virtual void enqueue(CUstream stream, std::span<const std::uint64_t> words) const = 0;
};

struct Command {
  bool operator==(const Command&) const = default;

  std::shared_ptr<const Launcher> launcher;
  std::vector<std::uint64_t> words;  ///< Numbers and addresses.
};

class Queue {
 public:
  Queue(CUcontext context, bool uses_graphs);

  void add(Command command);

  /// Launches the commands so far, and then calls `action` with the stream, in the device's
  /// context.
  void after_commands(const std::function<void(CUstream)>& action);
  /// Calls it ahead of the commands that have not been launched.
  void at_once(const std::function<void(CUstream)>& action) const;

 private:
  using Batch = std::vector<Command>;
  struct DestroyGraph {
    void operator()(CUgraphExec graph) const { driver().cuGraphExecDestroy(graph); }
  };
  using OwnedGraph = std::unique_ptr<CUgraphExec_st, DestroyGraph>;
  struct Replay {
    Batch batch;
    OwnedGraph graph;  ///< Null if the batch cannot be captured.
    std::uint64_t last_use = 0;
  };

  // These need the lock and the context.
  void flush();
  /// Null unless the batch has occurred before.
  CUgraphExec graph_for(const Batch& batch);
  OwnedGraph capture(const Batch& batch) const;

  CUcontext context_;
  bool uses_graphs_;
  CUstream stream_ = nullptr;
  CUstream capturing_stream_ = nullptr;

  std::mutex mutex_;
  Batch batch_;
  /// Why a batch could not be launched. Its commands may be any thread's, so all later calls fail.
  std::string failure_;
  std::unordered_set<std::uint64_t> seen_;  ///< The hashes of batches that have occurred.
  std::unordered_map<std::uint64_t, Replay> replays_;
  std::uint64_t clock_ = 0;
};

}  // namespace lt::cuda
