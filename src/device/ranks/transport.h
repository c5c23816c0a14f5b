#pragma once

// What the library asks of its MPI plug-in, so that it need not link MPI itself.

#include <lt/dtype.h>

#include <span>

namespace lt::ranks {

/// Rises with any change to this file.
inline constexpr int kTransportVersion = 1;

/// MPI's non-blocking collectives on a copy of the world's communicator, one at a time. All that is
/// passed to one must last until it is done. Counts are in elements, and failures are exceptions.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  virtual void all_reduce(const void* from, void* to, int count, DType type) = 0;
  virtual void all_gather(const void* from, void* to, std::span<const int> counts,
                          std::span<const int> offsets, DType type) = 0;
  virtual void reduce_scatter(const void* from, void* to, std::span<const int> counts,
                              DType type) = 0;
  virtual void broadcast(void* data, int count, DType type, int root) = 0;
  /// MPI moves data only while it is asked this.
  virtual bool is_done() = 0;

  int rank = 0;
  int size = 1;
  int core_sharers = 1;  ///< The ranks, this one included, that may run on any of its processors.
};

/// Is called before MPI is finalised, and returns whether that may go ahead. `has_failed` says that
/// the process is ending with an error.
using Farewell = bool (*)(bool has_failed);

}  // namespace lt::ranks

/// The plug-in's one export. Its result is never destroyed.
extern "C" [[gnu::visibility("default")]] lt::ranks::Transport* lt_open_transport(
    int version, lt::ranks::Farewell farewell);
