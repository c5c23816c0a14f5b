#include "onnx/operators/common.h"

namespace lt::onnx {
namespace {

/// [x1, y1, x2, y2], with each lower corner first.
Tensor corners_of(const Tensor& boxes, bool from_centres) {
  const Tensor first = boxes.narrow(1, 0, 2);
  const Tensor second = boxes.narrow(1, 2, 2);
  if (from_centres) return cat({first - second / 2, first + second / 2}, 1);
  return cat({minimum(first, second), maximum(first, second)}, 1);
}

Values suppressed(const Call& call) {
  require_rank(call[0], 3);
  require_rank(call[1], 3);
  const Dim most = call.has(2) ? max(call.size(2), 0) : 0;
  const double threshold = call.has(3) ? call.real(3) : 0;
  // A body that is compiled once serves any number of images and classes.
  const Dim classes = call[1].dim(1);
  const auto add_class = [&](const Tensor& found, const Tensor& turn) {
    const Tensor image = div(turn, classes, Rounding::trunc).view({1});
    const Tensor scores = index_select(call[1].flatten(0, 1), 0, turn.view({1}))[0];
    const Tensor boxes =
        corners_of(index_select(call[0], 0, image)[0], call.flag("center_point_box"));
    const Tensor candidates =
        call.has(4) ? nonzero(scores > call[4].reshape({})).select(1, 0) : arange(scores.dim(0));
    const Tensor kept = index_select(
        candidates, 0,
        nms(index_select(boxes, 0, candidates), index_select(scores, 0, candidates), threshold)
            .slice(0, {}, most));
    return std::vector{
        cat({found,
             stack({image.expand(kept.shape()), (turn % classes).expand(kept.shape()), kept}, 1)}),
        turn + 1};
  };
  const auto goes_on = [&](const Tensor& /*found*/, const Tensor& turn) {
    return turn < call[1].dim(0) * classes;
  };
  return while_loop(goes_on, add_class, {zeros({0, 3}, i64), zeros({}, i64)})[0];
}

/// The samples of all regions along one dimension of the image: [regions, bins * samples].
struct RegionSamples {
  RegionSamples(const Call& call, std::int64_t coordinate, const Dim& bins) {
    const Dim size = call[0].dim(3 - coordinate);
    const bool is_centred = call.text("coordinate_transformation_mode",
                                      call.version() < 16 ? "" : "half_pixel") == "half_pixel";
    const Tensor edges = widened(call[1]) * call.real("spatial_scale", 1) - (is_centred ? 0.5 : 0);
    const Tensor start = edges.select(1, coordinate).view({edges.dim(0), 1, 1});
    const Tensor length = edges.select(1, coordinate + 2).view(start.shape()) - start;
    const Tensor bin = (is_centred ? length : clamp(length, 1)) / bins;
    const std::int64_t ratio = call.integer("sampling_ratio", 0);
    count = ratio > 0 ? full_like(bin, ratio) : ceil(bin);
    most = ratio > 0 ? ratio
                     : Dim::from(cat({count.flatten().to(i64), ones({1}, i64)}).amax(), INT64_MAX);
    const Tensor place =
        (start + arange(bins).unsqueeze(1) * bin + (arange(most) + 0.5) * bin / clamp(count, 1))
            .flatten(1);
    is_used = (arange(most) < count).expand({edges.dim(0), bins, most}).flatten(1);
    const Tensor inside = clamp(place, 0, size - 1);
    const Tensor share = inside - floor(inside);
    const Tensor counts = is_used & (place >= -1) & (place <= size);
    const Tensor below = clamp(inside.to(i64), 0, size - 1);
    indices = {below, clamp(below + 1, {}, size - 1)};
    weights = {where(counts, 1 - share, 0), where(counts, share, 0)};
  }

  Tensor count;  ///< Of the samples in each bin of a region.
  Dim most;
  Tensor is_used;
  std::array<Tensor, 2> indices, weights;  ///< Of the two neighbours.
};

Values aligned_regions(const Call& call) {
  require_rank(call[0], 4);
  require_rank(call[1], 2);
  const Dim height = call.integer("output_height", 1);
  const Dim width = call.integer("output_width", 1);
  const RegionSamples y(call, 1, height);
  const RegionSamples x(call, 0, width);
  const Tensor pixels = widened(call[0]).permute({0, 2, 3, 1}).contiguous();
  const bool takes_largest = call.text("mode") == "max";
  Tensor samples;
  for (const int corner : {0, 1, 2, 3}) {
    const Tensor neighbours =
        index(pixels, {along(call[2], 0, 3), y.indices[corner / 2].unsqueeze(2),
                       x.indices[corner % 2].unsqueeze(1)});
    const Tensor term =
        neighbours *
        (y.weights[corner / 2].unsqueeze(2) * x.weights[corner % 2].unsqueeze(1)).unsqueeze(3);
    // ONNX defines the maximum over the weighted neighbours, and not over their sum.
    if (corner == 0) {
      samples = term;
    } else {
      samples = takes_largest ? maximum(samples, term) : samples + term;
    }
  }
  const Shape bins = {call[1].dim(0), height, y.most, width, x.most, pixels.dim(3)};
  const Tensor count = (y.count * x.count).unsqueeze(3);
  Tensor result = samples.reshape(bins).sum({2, 4}) / clamp(count, 1);
  if (takes_largest)
    result = where(
        count > 0,
        where((y.is_used.unsqueeze(2) & x.is_used.unsqueeze(1)).unsqueeze(3), samples, -kInfinity)
            .reshape(bins)
            .amax({2, 4}),
        0);
  return result.permute({0, 3, 1, 2}).to(call[0].dtype());
}

constexpr std::array kOperators = {
    Operator{"NonMaxSuppression", suppressed, "center_point_box"},
    Operator{"RoiAlign", aligned_regions,
             "output_height output_width sampling_ratio spatial_scale mode=avg|max "
             "coordinate_transformation_mode=half_pixel|output_half_pixel"},
};

}  // namespace

std::span<const Operator> detection_operators() { return kOperators; }

}  // namespace lt::onnx
