#include "postprocess.h"

#include <lt/lt.h>

#include <vector>

#include "frame.h"

namespace detect {
namespace {

using lt::Tensor;

std::vector<Tensor> postprocess(const Tensor& all_boxes, const Tensor& class_scores) {
  const auto [all_scores, all_classes] = lt::max(class_scores, 1);

  // How many pass depends on the data. It is a symbol, and the sizes below are computed from it.
  const Tensor passed = all_scores > score_threshold;
  const Tensor passed_scores = all_scores.index({passed});
  const auto [scores, best] =
      lt::topk(passed_scores, lt::min(passed_scores.dim(0), max_candidates));
  const Tensor boxes = lt::clamp(all_boxes.index({passed}).index({best}), 0, image_side);
  const Tensor classes = all_classes.index({passed}).index({best});

  // Each class is moved to a place of its own, so that a box suppresses only those of its class.
  const Tensor kept = lt::nms(boxes + classes.unsqueeze(1) * image_side, scores, iou_threshold);

  const Tensor kept_classes = classes.index({kept});
  const Tensor counts =
      lt::bincount(kept_classes, {}, /*minlength=*/class_count, /*bound=*/class_count);
  return {boxes.index({kept}), scores.index({kept}), kept_classes, counts};
}

}  // namespace

lt::Function compile_postprocess() {
  const lt::Dim anchors = lt::Dim::up_to(max_anchors, "anchors");
  return lt::compile(postprocess, {{lt::f32, {anchors, 4}}, {lt::f32, {anchors, class_count}}});
}

}  // namespace detect
