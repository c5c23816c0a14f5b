#include "device/gpu/kernels/batch.h"

#include "device/gpu/text.h"

namespace lt::gpu {
namespace {

std::int64_t points_of(const std::vector<BatchAxis>& axes) {
  std::int64_t count = 1;
  for (const BatchAxis& axis : axes) count *= axis.size;
  return count;
}

}  // namespace

std::vector<BatchAxis> batch_axes(const Operand& a, const Operand& b, std::size_t rank) {
  std::vector<BatchAxis> axes;
  for (std::size_t i = 0; i < rank; ++i) {
    const BatchAxis next{a.sizes[i], {a.strides[i], b.strides[i]}};
    if (next.size == 1) continue;
    const std::array whole = {next.strides[0] * next.size, next.strides[1] * next.size};
    if (!axes.empty() && axes.back().strides == whole) {
      axes.back() = {axes.back().size * next.size, next.strides};
    } else {
      axes.push_back(next);
    }
  }
  return axes;
}

void add_batch(Parameters& parameters, const BatchSlice& slice, int side, std::string_view name,
               std::int64_t offset) {
  const std::vector<BatchAxis>& axes = slice.axes;
  if (side == 0) {
    parameters.divisor("size1", axes[1].size);
    parameters.divisor("size2", axes[2].size);
  }
  parameters.number(cat(name, "_offset"), offset + slice.offsets[side]);
  // Each is what a step along its axis adds beyond the steps of the inner axes that it stands for.
  for (std::size_t i = 0; i < 3; ++i) {
    const std::int64_t inner = i < 2 ? axes[i + 1].size * axes[i + 1].strides[side] : 0;
    parameters.number(cat(name, "_batch", i), axes[i].strides[side] - inner);
  }
}

void for_each_batch_slice(std::vector<BatchAxis> axes, std::size_t rank,
                          const std::function<void(const BatchSlice&)>& visit) {
  if (axes.size() < rank) axes.insert(axes.begin(), rank - axes.size(), BatchAxis());
  BatchSlice slice{{axes.end() - static_cast<std::ptrdiff_t>(rank), axes.end()}, 0, 0, {}};
  slice.count = points_of(slice.axes);
  axes.resize(axes.size() - rank);
  const std::int64_t slices = points_of(axes);
  for (std::int64_t i = 0; i < slices; ++i) {
    slice.first = i * slice.count;
    slice.offsets = {0, 0};
    std::int64_t rest = i;
    for (std::size_t axis = axes.size(); axis-- > 0; rest /= axes[axis].size) {
      for (const int side : {0, 1})
        slice.offsets[side] += rest % axes[axis].size * axes[axis].strides[side];
    }
    visit(slice);
  }
}

}  // namespace lt::gpu
