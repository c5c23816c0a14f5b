// Operators that read or write where their data says.

#include "onnx/operators/common.h"
#include "onnx/operators/quantized_tensor.h"

namespace lt::onnx {
namespace {

Values gathered(const Call& call) {
  const Tensor x = call[0];
  const std::int64_t axis = axis_in(call.integer("axis", 0), x.rank());
  if (const auto& weight = call.value(0).quantized; weight && weight->is_constant)
    return weight->gathered(axis, call[1], call.model());
  const Shape shape =
      joined(part_of(x.shape(), 0, axis, call[1].shape()), part_of(x.shape(), axis + 1, x.rank()));
  const auto& known = call.value(1).numbers;
  if (known && known->size() == 1 && known->front().kind == Number::Kind::whole)
    return select(x, axis, known->front().numerator).reshape(shape);
  return index_select(x, axis, from_start(call[1].flatten().to(i64), x.dim(axis))).reshape(shape);
}

Values gathered_elements(const Call& call) {
  const std::int64_t axis = call.integer("axis", 0);
  return gather(call[0], axis, from_start(call[1].to(i64), call[0].dim(axis)));
}

/// An index for each of the first `batch` dimensions, and then one for each coordinate of the
/// tuples.
IndexItems items_of(const Tensor& tuples, std::int64_t batch) {
  require_rank(tuples, batch + 1, max_rank);
  std::vector<IndexItem> items;
  items.reserve(batch);
  for (std::int64_t i = 0; i < batch; ++i)
    items.emplace_back(along(arange(tuples.dim(i)), i, tuples.rank() - 1));
  for (const Tensor& coordinate : tuples.unbind(-1)) items.emplace_back(coordinate);
  return items;
}

Values gathered_tuples(const Call& call) {
  const std::int64_t batch = axis_in(call.integer("batch_dims", 0), call[1].rank());
  const Tensor tuples = call[1];
  const Tensor x = call[0];
  if (tuples.size(-1) == 0) fail(ErrorKind::unsupported, "its tuples are empty");
  return index(x, items_of(tuples, batch));
}

Tensor scattered(const Call& call, const Tensor& x, std::int64_t axis, const Tensor& indices,
                 const Tensor& updates) {
  const std::string how = call.text("reduction", "none");
  if (how == "none") return scatter(x, axis, indices, updates);
  if (how == "add") return scatter_add(x, axis, indices, updates);
  if (how == "mul") return scatter_reduce(x, axis, indices, updates, Reduce::prod);
  return scatter_reduce(x, axis, indices, updates, how == "max" ? Reduce::amax : Reduce::amin);
}

Values scattered_elements(const Call& call) {
  const std::int64_t axis = call.integer("axis", 0);
  return scattered(call, call[0], axis, from_start(call[1].to(i64), call[0].dim(axis)), call[2]);
}

Values scattered_tuples(const Call& call) {
  const Tensor x = call[0];
  const Tensor tuples = call[1];
  const std::int64_t depth = tuples.size(-1);
  require_rank(x, depth, max_rank);
  const Dim rows = product(x.shape(), 0, depth);
  const Dim width = product(x.shape(), depth);
  const Dim count = product(tuples.shape(), 0, tuples.rank() - 1);
  // Looking the tuples up checks each coordinate.
  const Tensor positions =
      index(arange(rows).view(part_of(x.shape(), 0, depth)), items_of(tuples, 0));
  return scattered(call, x.reshape({rows, width}), 0,
                   positions.reshape({depth == 0 ? 1 : count, 1}).expand({count, width}),
                   call[2].reshape({count, width}))
      .reshape(x.shape());
}

Values scattered_into_cache(const Call& call) {
  const Tensor cache = call[0];
  const Tensor update = call[1];
  const std::int64_t axis = axis_in(call.integer("axis", -2), cache.rank());
  Tensor positions = along(arange(update.dim(axis)), axis, update.rank());
  if (call.has(2)) positions = positions + along(call[2], 0, update.rank());
  if (call.text("mode") == "circular") positions = positions % cache.dim(axis);
  return scatter(cache, axis, positions.expand(update.shape()), update);
}

Values compressed(const Call& call) {
  const Tensor x = call.attribute("axis") != nullptr ? call[0] : call[0].flatten();
  return index_select(x, call.integer("axis", 0), nonzero(call[1].flatten()).select(1, 0));
}

Values nonzero_coordinates(const Call& call) {
  return nonzero(call[0].rank() == 0 ? call[0].unsqueeze(0) : call[0]).t();
}

Values one_hot_values(const Call& call) {
  const Dim depth = call.count(1);
  const std::int64_t axis = axis_in(call.integer("axis", -1), call[0].rank() + 1);
  const Tensor classes = from_start(call[0].to(i64), depth).unsqueeze(axis);
  return where(classes == along(arange(depth), axis, classes.rank()), call[2][1], call[2][0]);
}

Values reversed_sequences(const Call& call) {
  const Tensor x = call[0];
  const std::int64_t time = call.integer("time_axis", 0);
  const Tensor step = along(arange(x.dim(time)), time, x.rank());
  const Tensor length = along(call[1], call.integer("batch_axis", 1), x.rank());
  return gather(x, time, where(step < length, length - 1 - step, step).expand(x.shape()));
}

Values top(const Call& call) {
  const auto [values, indices] = topk(call[0], call.has(1) ? call.count(1) : call.integer("k"),
                                      call.integer("axis", -1), call.flag("largest", true));
  return {values, indices};
}

Values distinct(const Call& call) {
  const Tensor x = call.attribute("axis") != nullptr ? call[0] : call[0].flatten();
  const std::int64_t axis = axis_in(call.integer("axis", 0), x.rank());
  const Dim length = x.dim(axis);
  // Slices are ranked by their first element, and then by one more at a time.
  const std::vector<Tensor> columns = moved(x, axis, 0).unsqueeze(-1).flatten(1).unbind(1);
  Unique ranks = unique(columns.empty() ? zeros({length}) : columns[0]);
  for (std::size_t i = 1; i < columns.size(); ++i)
    ranks = unique(ranks.inverse * length + unique(columns[i]).inverse);
  Tensor first = scatter_reduce(full(ranks.counts.shape(), length), 0, ranks.inverse,
                                arange(length), Reduce::amin);
  if (!call.flag("sorted", true)) {
    const Tensor order = argsort(first);
    first = index_select(first, 0, order);
    ranks = {
        {}, index_select(argsort(order), 0, ranks.inverse), index_select(ranks.counts, 0, order)};
  }
  return {index_select(x, axis, first), first, ranks.inverse, ranks.counts};
}

constexpr std::array kOperators = {
    Operator{"Compress", compressed, "axis"},
    Operator{"Gather", gathered, "axis"},
    Operator{"GatherElements", gathered_elements, "axis"},
    Operator{"GatherND", gathered_tuples, "batch_dims"},
    Operator{"NonZero", nonzero_coordinates},
    Operator{"OneHot", one_hot_values, "axis"},
    Operator{"ReverseSequence", reversed_sequences, "batch_axis time_axis"},
    Operator{"Scatter", scattered_elements, "axis"},
    Operator{"ScatterElements", scattered_elements, "axis reduction=none|add|mul|max|min"},
    Operator{"ScatterND", scattered_tuples, "reduction=none|add|mul|max|min"},
    Operator{"TensorScatter", scattered_into_cache, "axis mode=linear|circular"},
    Operator{"TopK", top, "axis k largest sorted"},
    Operator{"Unique", distinct, "axis sorted"},
};

}  // namespace

std::span<const Operator> indexing_operators() { return kOperators; }

}  // namespace lt::onnx
