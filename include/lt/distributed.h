#pragma once

// Collectives between the processes that `mpirun` has started. docs/scaling.md goes through them.
//
// Every rank must record the same collectives in the same order. Each then runs exactly once,
// whether or not its result is read: at once in lazy code, and in each call of a compiled function.
// If a rank fails in such a call, or has ended, or if the ranks' types or shapes differ, all throw.
//
// A gradient is that of the sum of all ranks' losses.

#include <lt/device.h>
#include <lt/tensor.h>

#include <cstdint>
#include <vector>

namespace lt {

/// The processes that take part in a collective.
class LT_API Group {
 public:
  /// This process alone.
  Group() = default;
  /// All that were started together, or without `mpirun` this one alone. The first call initialises
  /// MPI unless the host has, and waits until every rank has made it.
  static Group world(Location where = Location::current());

  int rank() const { return rank_; }
  int size() const { return size_; }

 private:
  int rank_ = 0, size_ = 1;
};

/// How `all_reduce` combines the ranks' elements.
enum class ReduceOp : std::uint8_t { sum, mean, min, max };

/// The result has the type and shape of `x`, and the same bits on every rank.
LT_API Tensor all_reduce(const Input& x, const Group& group, ReduceOp op = ReduceOp::sum);
/// Reduces each tensor, the small ones in buckets. It goes from the last to the first, as a
/// backward pass does, and each is on its way while the earlier ones are still being computed.
LT_API std::vector<Tensor> all_reduce(const std::vector<Tensor>& tensors, const Group& group,
                                      ReduceOp op = ReduceOp::sum,
                                      Location where = Location::current());

/// The ranks' tensors one after the other along the first dimension, where a 0-d one counts as a
/// row. The first sizes may differ, except where a trace has them as numbers instead of symbols.
LT_API Tensor all_gather(const Input& x, const Group& group);

/// This rank's rows of the sum. The first ranks have one more if the rows do not divide evenly.
LT_API Tensor reduce_scatter(const Input& x, const Group& group);

/// The tensor of rank `root`. The other ranks give one of the same type and shape.
LT_API Tensor broadcast(const Input& x, int root, const Group& group);
LT_API std::vector<Tensor> broadcast(const std::vector<Tensor>& tensors, int root,
                                     const Group& group, Location where = Location::current());

/// Returns once every rank has called it.
LT_API void barrier(const Group& group, Location where = Location::current());

}  // namespace lt
