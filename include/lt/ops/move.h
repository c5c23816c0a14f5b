#pragma once

// Operators that move elements into a new tensor. An index out of range throws from the
// evaluation that meets it.

#include <lt/tensor.h>

#include <concepts>
#include <cstdint>

#include <optional>
#include <utility>
#include <vector>

namespace lt {

enum class Padding : std::uint8_t { constant, reflect, replicate, circular };
enum class Reduce : std::uint8_t { sum, prod, mean, amax, amin };

LT_API Tensor clone(const Input& x);
LT_API Tensor cat(const std::vector<Tensor>& tensors, Axis dim = 0,
                  Location where = Location::current());
LT_API Tensor stack(const std::vector<Tensor>& tensors, Axis dim = 0,
                    Location where = Location::current());
LT_API Tensor repeat(const Input& x, const Shape& repeats);
/// As `repeat`, with 1 for the leading dimensions that have no count.
LT_API Tensor tile(const Input& x, const Shape& dims);
LT_API Tensor flip(const Input& x, const Dims& dims);
/// Without `dims`, through all elements in row-major order.
LT_API Tensor roll(const Input& x, const Shape& shifts, const Dims& dims = {});
inline Tensor roll(const Input& x, std::convertible_to<Dim> auto shift, const Dims& dims = {}) {
  return roll(x, Shape{Dim(std::move(shift))}, dims);
}
/// `pad` has the amounts before and after the last dimension, then the one before it, and so on.
LT_API Tensor pad(const Input& x, const Shape& pad, Padding mode = Padding::constant,
                  const std::optional<Scalar>& value = {});
LT_API Tensor tril(const Input& x, const Dim& diagonal = 0);
LT_API Tensor triu(const Input& x, const Dim& diagonal = 0);
LT_API Tensor diag_embed(const Input& x, const Dim& offset = 0, Axis dim1 = -2, Axis dim2 = -1);
/// The matrix that has the vector `x` as a diagonal, or that diagonal of the matrix `x`.
LT_API Tensor diag(const Input& x, const Dim& diagonal = 0);
/// From [..., c * r * r, h, w] to [..., c, h * r, w * r], and back.
LT_API Tensor pixel_shuffle(const Input& x, const Dim& upscale_factor);
LT_API Tensor pixel_unshuffle(const Input& x, const Dim& downscale_factor);

LT_API Tensor gather(const Input& x, Axis dim, const Tensor& index);
/// `gather`, with broadcasting in the other dimensions. Without `dim`, on all elements in a row.
LT_API Tensor take_along_dim(const Input& x, const Tensor& indices, std::optional<Axis> dim = {});
LT_API Tensor index_select(const Input& x, Axis dim, const Tensor& index);
/// The rows of `weight` that `indices` names.
LT_API Tensor embedding(const Input& weight, const Tensor& indices);
/// Those rows, reduced over each bag. A bag is a row of two-dimensional `indices`, or else starts
/// at an entry of `offsets`, which rise from 0. An empty one gives zeros.
LT_API Tensor embedding_bag(const Input& weight, const Tensor& indices,
                            const std::optional<Tensor>& offsets = {}, Reduce mode = Reduce::mean,
                            const std::optional<Tensor>& per_sample_weights = {});
/// `i64` zeros with a 1 at each class, in a new last dimension. With -1, there are as many classes
/// as the largest needs; `lt::compile` then needs a `bound` on them.
LT_API Tensor one_hot(const Input& x, const Dim& num_classes = -1,
                      const std::optional<Dim>& bound = {});

/// Of several writes to one element, the last stays.
LT_API Tensor scatter(const Input& x, Axis dim, const Tensor& index, const Operand& source);
LT_API Tensor scatter_add(const Input& x, Axis dim, const Tensor& index, const Tensor& source);
LT_API Tensor scatter_reduce(const Input& x, Axis dim, const Tensor& index, const Tensor& source,
                             Reduce reduce, Flag include_self = true);
LT_API Tensor index_add(const Input& x, Axis dim, const Tensor& index, const Tensor& source);

/// A copy of `length` entries from the 0-d tensor `start` on. Another start needs no other compile.
LT_API Tensor dynamic_slice(const Input& x, Axis dim, const Tensor& start, const Dim& length);
/// A copy of `x` with `update` placed from the 0-d tensor `start` on.
LT_API Tensor dynamic_update_slice(const Input& x, Axis dim, const Tensor& start,
                                   const Tensor& update);

}  // namespace lt
