#include "essential.h"

#include <lt/lt.h>

#include <cmath>

namespace eight_point {
namespace {

using lt::Tensor;

/// Carries values between the matches and the image pairs that they belong to.
class Pairs {
 public:
  // The view makes each call check that the counts add up to the number of matches.
  Pairs(const Tensor& counts, const lt::Dim& matches)
      : count_(counts.dim(0)),
        pair_of_match_(
            lt::repeat_interleave(lt::arange(0, count_), counts, 0, max_matches).view({matches})) {}

  /// From [matches, ...] to [pairs, ...].
  Tensor sum(const Tensor& x) const {
    lt::Shape shape = x.shape();
    shape[0] = count_;
    return lt::index_add(lt::zeros(shape, x.dtype()), 0, pair_of_match_, x);
  }

  /// From [pairs, ...] to [matches, ...].
  Tensor spread(const Tensor& x) const { return lt::index_select(x, 0, pair_of_match_); }

 private:
  lt::Dim count_;
  Tensor pair_of_match_;
};

struct Normalised {
  Tensor points;     ///< [matches, 3], homogeneous.
  Tensor transform;  ///< [pairs, 3, 3], from the original points to these.
};

/// Hartley's normalisation: centred, with coordinates of mean square 1. Without it, noise biases
/// the least-squares solution.
Normalised normalise(const Tensor& points, const Tensor& weights, const Pairs& pairs) {
  const Tensor column = weights.unsqueeze(1);
  const Tensor total = pairs.sum(column);
  const Tensor centre = pairs.sum(column * points) / total;
  const Tensor centred = points - pairs.spread(centre);
  const Tensor scale = lt::rsqrt(pairs.sum(column * lt::square(centred)) / total);

  const auto homogeneous = [](const Tensor& x) {
    return lt::pad(x, {0, 1}, lt::Padding::constant, 1);
  };
  const Tensor transform = lt::diag_embed(homogeneous(scale));
  transform.index({lt::Slice{}, lt::Slice{0, 2}, 2}).copy_(-centre * scale);
  return {homogeneous(centred * pairs.spread(scale)), transform};
}

/// The outer product of each row of `x` with the same row of `y`.
Tensor outer_products(const Tensor& x, const Tensor& y) { return x.unsqueeze(2) * y.unsqueeze(1); }

}  // namespace

Tensor essential_matrices(const Tensor& first_points, const Tensor& second_points,
                          const Tensor& weights, const Tensor& counts) {
  const Pairs pairs(counts, weights.dim(0));
  const Normalised first = normalise(first_points, weights, pairs);
  const Normalised second = normalise(second_points, weights, pairs);

  // Each match is a linear equation in the nine entries. Their least-squares solution of length 1
  // is the last singular vector of the normal matrix. That matrix squares the condition number,
  // which for few matches is more than `f32` can bear.
  const Tensor equations = outer_products(second.points, first.points).flatten(1).to(lt::f64);
  const Tensor normal = pairs.sum(outer_products(weights.unsqueeze(1) * equations, equations));
  const Tensor solution = lt::linalg::svd(normal).vh.select(1, 8).unflatten(1, {3, 3}).to(lt::f32);
  const Tensor estimate =
      lt::matmul(second.transform.transpose(1, 2), lt::matmul(solution, first.transform));

  // The nearest matrix with the singular values (1, 1, 0).
  const auto [u, s, vh] = lt::linalg::svd(estimate);
  const Tensor essential = lt::matmul(u.narrow(2, 0, 2), vh.narrow(1, 0, 2));

  const Tensor equation_counts = pairs.sum((weights > 0).to(lt::i64));
  return lt::where(equation_counts.view({-1, 1, 1}) >= 8, essential, NAN);
}

lt::Function compile_essential_matrices() {
  const lt::Dim matches = lt::Dim::up_to(max_matches, "matches");
  const lt::Spec points{lt::f32, {matches, 2}};
  return lt::compile(
      essential_matrices,
      {points, points, {lt::f32, {matches}}, {lt::i64, {lt::Dim::up_to(max_pairs, "pairs")}}});
}

}  // namespace eight_point
