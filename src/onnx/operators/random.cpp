// The numbers are those of the library's default generator. A node's `seed` is for another.

#include "onnx/operators/common.h"

namespace lt::onnx {
namespace {

Shape shape_for(const Call& call) {
  return call.has(0) ? call[0].shape() : Shape(call.integers("shape"));
}
DType dtype_for(const Call& call) {
  return call.dtype("dtype", call.has(0) ? call[0].dtype() : f32);
}

Values normal(const Call& call) {
  return randn(shape_for(call), dtype_for(call)) * call.real("scale", 1) + call.real("mean", 0);
}

Values uniform(const Call& call) {
  const double low = call.real("low", 0);
  return rand(shape_for(call), dtype_for(call)) * (call.real("high", 1) - low) + low;
}

Values bernoulli(const Call& call) {
  return (rand_like(widened(call[0])) < call[0]).to(dtype_for(call));
}

Values drawn_classes(const Call& call) {
  return multinomial(softmax(widened(call[0]), -1), call.integer("sample_size", 1),
                     /*replacement=*/true)
      .to(call.dtype("dtype", i32));
}

Values dropout(const Call& call) {
  const Tensor x = call[0];
  const Numbers training = call.has(2) ? call.numbers(2) : Numbers{Number::whole(0)};
  require_length(training.size(), 1, "the training mode");
  if (training[0].is_constant() && training[0].value() == 0)
    return {call.value(0), ones(x.shape(), call.version() < 10 ? x.dtype() : boolean)};
  const Tensor ratio = (call.has(1) ? call[1].to(f32) : full({}, 0.5)) * training[0].tensor(f32);
  const Tensor is_kept = rand(x.shape()) >= ratio;
  return {(widened(x) * is_kept / (1 - ratio)).to(x.dtype()), is_kept};
}

constexpr std::array kOperators = {
    Operator{"Bernoulli", bernoulli, "dtype seed", false},
    Operator{"Dropout", dropout, "ratio seed is_test=1", false},
    Operator{"Multinomial", drawn_classes, "dtype sample_size seed", false},
    Operator{"RandomNormal", normal, "dtype mean scale seed shape", false},
    Operator{"RandomNormalLike", normal, "dtype mean scale seed", false},
    Operator{"RandomUniform", uniform, "dtype high low seed shape", false},
    Operator{"RandomUniformLike", uniform, "dtype high low seed", false},
};

}  // namespace

std::span<const Operator> random_operators() { return kOperators; }

}  // namespace lt::onnx
