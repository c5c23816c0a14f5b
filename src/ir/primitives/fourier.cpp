#include "ir/primitives/fourier.h"

#include <cmath>

#include "ir/primitives/rules.h"

namespace lt::prim {

using namespace ir;

namespace {

TensorType fourier_rule(const Operation& operation, OperandTypes operands) {
  TensorType type = uniform<1, is_real>(operation, operands);
  ensure(type.shape.size() >= 2 && same(type.shape.back(), 2), "a transform takes rows of pairs");
  return type;
}

double fourier_flops(OperandSizes sizes, double results) {
  return 2.5 * results * std::log2(std::max(sizes[0].end()[-2], 1.0));
}

}  // namespace

constexpr Primitive fourier{.name = "fourier",
                            .kind = OpKind::large,
                            .shape_rule = fourier_rule,
                            .operand_layout = OperandLayout::dense,
                            .flops = fourier_flops};

}  // namespace lt::prim
