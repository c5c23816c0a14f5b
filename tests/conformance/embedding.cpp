#include "conformance/embedding.h"

#include <cstdint>

namespace lt::conformance {

Embedding::Embedding(const Tensor& x, bool row_major, const Device& device)
    : shape_(x.shape()), row_major_(row_major || x.rank() == 0) {
  Shape sizes = {x.numel() + 7};
  if (!row_major_) {
    sizes.clear();
    for (auto i = x.rank(); i-- > 0;) sizes.push_back(x.dim(i) * (i == 0 ? 2 : 1) + 2);
  }
  const Tensor filled = ones(sizes, x.dtype());
  eval(view_in(filled).copy_(x));
  buffer_ = filled.to(device);
  eval(buffer_);
}

Tensor Embedding::on_cpu() const {
  const Tensor buffer = buffer_.to(Device());
  eval(buffer);
  return view_in(buffer);
}

Tensor Embedding::view_in(const Tensor& buffer) const {
  if (row_major_) return buffer.narrow(0, 3, buffer.dim(0) - 7).view(shape_);
  Dims reversed;
  for (auto i = buffer.rank(); i-- > 0;) reversed.push_back(i);
  Tensor view = buffer.permute(reversed).slice(0, 1, {}, 2).narrow(0, 0, shape_[0]);
  for (std::int64_t i = 1; i < buffer.rank(); ++i) view = view.narrow(i, 1, shape_[i]);
  return view;
}

}  // namespace lt::conformance
