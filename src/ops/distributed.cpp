#include <lt/distributed.h>
#include <lt/ops/move.h>
#include <lt/ops/reduce.h>

#include <algorithm>
#include <map>

#include "device/ranks/world.h"
#include "ops/arguments.h"
#include "record/effects.h"
#include "record/measure.h"

namespace lt {

using ir::CollectiveKind;
using ops::Expr;
using ops::expr_of;
using ops::fail;
using ops::OpScope;
using ops::to_tensor;
using record::run_collective;

namespace {

using Tensors = std::vector<Tensor>;
using Conversion = std::function<Expr(const Expr&)>;

/// Smaller tensors are copied into a bucket, which leaves once it is this full. A collective takes
/// several turns between kernels whatever its size, so a backward pass can hide only so many.
constexpr std::int64_t kBucketBytes = 4 << 20;

/// Runs an operator so that the other ranks hear of its errors, those about its arguments too.
template <class Operator>
auto in_group(const Group& group, const Operator& run) {
  if (group.size() == 1 || record::context().is_tracing()) return run();
  decltype(run()) result;
  ranks::together(ranks::Caller::lazy_code, [&] { result = run(); });
  return result;
}

/// The tensors that share one collective.
struct Bucket {
  std::vector<std::size_t> members;
  std::int64_t bytes = 0;
};

/// Depends on nothing but the types and shapes, so that all ranks fill the same buckets.
std::vector<Bucket> fill_buckets(const Tensors& tensors) {
  std::vector<Bucket> full;
  std::map<DType, Bucket> open;
  for (std::size_t i = tensors.size(); i-- > 0;) {
    const DType type = tensors[i].dtype();
    const Dim bytes = byte_count(ir::TensorType{type, ir::settled(tensors[i].shape())});
    if (!bytes.is_constant() || bytes.value() >= kBucketBytes) {
      full.push_back({{i}});
      continue;
    }
    open[type].members.push_back(i);
    open[type].bytes += bytes.value();
    if (open[type].bytes >= kBucketBytes) full.push_back(std::move(open.extract(type).mapped()));
  }
  for (auto& [type, bucket] : open) full.push_back(std::move(bucket));
  return full;
}

/// Sends each bucket, as `prepare` gives it, through a collective. `finish` makes the result of
/// that as long as the bucket again.
Tensors in_buckets(const Tensors& tensors, ir::Collective collective, const Dim& rows,
                   const Conversion& prepare, const Conversion& finish) {
  // Another rank's list may not be empty.
  if (tensors.empty()) run_collective({}, Expr::literal(0, i64, {0}));
  if (tensors.empty()) return {};
  const std::vector<Bucket> buckets = fill_buckets(tensors);
  std::vector<ir::Collective> collectives;
  std::vector<Expr> operands;
  for (const auto& [members, bytes] : buckets) {
    std::uint64_t signature = ir::mix(ir::mix(collective.signature, tensors.size()),
                                      static_cast<int>(tensors[members[0]].dtype()));
    Tensors parts;
    for (const std::size_t i : members) {
      if (members.size() == 1) break;
      for (const std::int64_t size : tensors[i].sizes()) signature = ir::mix(signature, size);
      signature = ir::mix(signature, i);
      parts.push_back(tensors[i].flatten());
    }
    collectives.push_back({collective.kind, collective.root, static_cast<std::int64_t>(signature)});
    operands.push_back(prepare(expr_of(parts.empty() ? tensors[members[0]] : cat(parts))));
  }
  const std::vector<Expr> received = record::run_collectives(collectives, operands, rows);

  Tensors results(tensors.size());
  for (std::size_t b = 0; b < buckets.size(); ++b) {
    const Expr all = finish(received[b]);
    Dim offset = 0;
    for (const std::size_t i : buckets[b].members) {
      ir::Layout part = ir::row_major(ir::settled(tensors[i].shape()));
      part.offset = offset;
      offset = offset + ir::product(part.sizes);
      results[i] = to_tensor(all.viewed(std::move(part)), tensors[i].dtype());
    }
  }
  return results;
}

Tensors copies_of(const Tensors& tensors) {
  Tensors copies;
  copies.reserve(tensors.size());
  for (const Tensor& x : tensors) copies.push_back(to_tensor(expr_of(x)));
  return copies;
}

Expr unchanged(const Expr& x) { return x; }

Tensors reduced(const Tensors& tensors, const Group& group, ReduceOp op) {
  if (op > ReduceOp::max) fail(ErrorKind::argument, "the operation is not one of lt::ReduceOp");
  if (op == ReduceOp::mean) std::ranges::for_each(tensors, ops::require_real);
  if (group.size() == 1) return copies_of(tensors);
  const auto signature = static_cast<std::int64_t>(op);
  if (op == ReduceOp::sum || op == ReduceOp::mean) {
    return in_buckets(
        tensors, {CollectiveKind::all_reduce, 0, signature}, 0,
        [](const Expr& x) { return x.to(arithmetic_type(x.dtype())); },
        [&](const Expr& sum) { return op == ReduceOp::sum ? sum : sum / sum.like(group.size()); });
  }
  // MPI's own minimum and maximum may drop a NaN, and do not tell a gradient whose they were.
  const auto as_row = [](const Expr& x) {
    Shape shape = x.shape();
    shape.insert(shape.begin(), 1);
    return x.reshaped(shape);
  };
  return in_buckets(
      tensors, {CollectiveKind::all_gather, 0, signature}, group.size(), as_row,
      [&](const Expr& rows) {
        return expr_of(op == ReduceOp::min ? amin(to_tensor(rows), 0) : amax(to_tensor(rows), 0));
      });
}

Tensors from_root(const Tensors& tensors, int root, const Group& group) {
  if (root < 0 || root >= group.size()) {
    fail(ErrorKind::argument, "the root must be a rank from 0 to " +
                                  std::to_string(group.size() - 1) + ", but got " +
                                  std::to_string(root));
  }
  if (group.size() == 1) return copies_of(tensors);
  return in_buckets(tensors, {CollectiveKind::broadcast, root}, 0, unchanged, unchanged);
}

/// The rows of all ranks together.
Dim rows_of_all(const Dim& own, const Group& group) {
  const bool is_tracing = record::context().is_tracing();
  if (is_tracing && own.is_constant()) return own * group.size();
  const Expr total = run_collective({.signature = -1}, Expr::argument(own, i64, {}));
  return ir::settled(record::measure(ops::value_of(total), {0, INT64_MAX}));
}

}  // namespace

Group Group::world(Location where) {
  const OpScope scope("Group::world", where);
  Group group;
  record::current_site().blame([&] {
    if (const ranks::World* world = ranks::World::open()) {
      group.rank_ = world->transport().rank;
      group.size_ = world->transport().size;
    }
  });
  return group;
}

Tensor all_reduce(const Input& x, const Group& group, ReduceOp op) {
  const OpScope scope("all_reduce", x);
  return in_group(group, [&] { return reduced({x}, group, op)[0]; });
}

Tensors all_reduce(const Tensors& tensors, const Group& group, ReduceOp op, Location where) {
  const OpScope scope("all_reduce", tensors, where);
  return in_group(group, [&] { return reduced(tensors, group, op); });
}

Tensor all_gather(const Input& x, const Group& group) {
  const OpScope scope("all_gather", x);
  return in_group(group, [&] {
    const Expr rows = x.rank() == 0 ? expr_of(x).reshaped({1}) : expr_of(x);
    if (group.size() == 1) return to_tensor(rows);
    return to_tensor(run_collective({CollectiveKind::all_gather}, rows,
                                    rows_of_all(ir::settled(rows.shape()[0]), group)));
  });
}

Tensor reduce_scatter(const Input& x, const Group& group) {
  const OpScope scope("reduce_scatter", x);
  return in_group(group, [&] {
    const Dim rows = x.dim(ops::existing_axis(0, x));
    if (group.size() == 1) return to_tensor(expr_of(x));
    const ir::Collective sum{CollectiveKind::reduce_scatter, 0, static_cast<int>(x.dtype())};
    return to_tensor(run_collective(sum, ops::widened(x),
                                    (rows + (group.size() - 1 - group.rank())) / group.size()),
                     x.dtype());
  });
}

Tensor broadcast(const Input& x, int root, const Group& group) {
  const OpScope scope("broadcast", x);
  return in_group(group, [&] { return from_root({x}, root, group)[0]; });
}

Tensors broadcast(const Tensors& tensors, int root, const Group& group, Location where) {
  const OpScope scope("broadcast", tensors, where);
  return in_group(group, [&] { return from_root(tensors, root, group); });
}

void barrier(const Group& group, Location where) {
  const OpScope scope("barrier", where);
  if (group.size() > 1) run_collective({}, Expr::literal(0, i32, {0}));
}

}  // namespace lt
