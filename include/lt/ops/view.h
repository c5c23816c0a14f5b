#pragma once

// Views share their elements with `x`: a write through one is seen through all.

#include <lt/tensor.h>

#include <optional>
#include <vector>

namespace lt {

/// One size may be -1. Throws if the strides of `x` do not allow the shape.
LT_API Tensor view(const Input& x, const Shape& shape);
/// A view where the strides allow it, else a copy.
LT_API Tensor reshape(const Input& x, const Shape& shape);
LT_API Tensor flatten(const Input& x, Axis start_dim = 0, Axis end_dim = -1);
LT_API Tensor unflatten(const Input& x, Axis dim, const Shape& sizes);
/// Without dimensions, all of size 1.
LT_API Tensor squeeze(const Input& x, const Dims& dim = {});
LT_API Tensor unsqueeze(const Input& x, Axis dim);
LT_API Tensor permute(const Input& x, const Dims& dims);
LT_API Tensor transpose(const Input& x, Axis dim0, Axis dim1);
/// The transposition of a tensor of at most two dimensions.
LT_API Tensor t(const Input& x);
/// A size of -1 keeps the dimension as it is.
LT_API Tensor expand(const Input& x, const Shape& shape);
LT_API Tensor narrow(const Input& x, Axis dim, const Dim& start, const Dim& length);
LT_API Tensor select(const Input& x, Axis dim, const Dim& index);
LT_API Tensor slice(const Input& x, Axis dim = 0, const std::optional<Dim>& start = {},
                    const std::optional<Dim>& end = {}, const Dim& step = 1);
LT_API std::vector<Tensor> split(const Input& x, const Dim& size, Axis dim = 0);
LT_API std::vector<Tensor> split_with_sizes(const Input& x, const Shape& sizes, Axis dim = 0);
/// Into `sections` parts whose sizes differ by at most 1.
LT_API std::vector<Tensor> tensor_split(const Input& x, const Dim& sections, Axis dim = 0);
/// Before each of `indices`.
LT_API std::vector<Tensor> tensor_split(const Input& x, const Shape& indices, Axis dim = 0);
/// Keeps `{2}` a list of indices.
inline std::vector<Tensor> tensor_split(const Input& x, std::initializer_list<Dim> indices,
                                        Axis dim = 0) {
  return tensor_split(x, Shape(indices), dim);
}
/// Into at most `chunks` parts of one size, but for the last.
LT_API std::vector<Tensor> chunk(const Input& x, const Dim& chunks, Axis dim = 0);
LT_API std::vector<Tensor> unbind(const Input& x, Axis dim = 0);
LT_API Tensor diagonal(const Input& x, const Dim& offset = 0, Axis dim1 = 0, Axis dim2 = 1);
/// Windows of `size`, `step` apart, in a new last dimension.
LT_API Tensor unfold(const Input& x, Axis dim, const Dim& size, const Dim& step);
/// Any elements of the storage behind `x`. Without an offset, from the first element of `x`.
LT_API Tensor as_strided(const Input& x, const Shape& shape, const Shape& strides,
                         const std::optional<Dim>& storage_offset = {});
/// `x` itself if it is row-major, else a copy.
LT_API Tensor contiguous(const Input& x);

}  // namespace lt
