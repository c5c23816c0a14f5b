#include "onnx/operators/common.h"
#include "onnx/operators/integer_products.h"

namespace lt::onnx {
namespace {

Values matrix_product(const Call& call) {
  const std::optional<Tensor> result = product_of_codes(call);
  return result ? result->to(call[0].dtype()) : matmul(call[0], call[1]);
}

Tensor scaled(const Tensor& x, double factor) { return factor == 1 ? x : x * factor; }

Tensor transposed_if(bool condition, const Tensor& x) {
  return condition && x.rank() > 1 ? x.transpose(-1, -2) : x;
}

Tensor scaled_product(const Call& call) {
  if (const std::optional<Tensor> result = product_of_codes(call))
    return scaled(*result, call.real("alpha", 1));
  return scaled(matmul(transposed_if(call.flag("transA"), widened(call[0])),
                       transposed_if(call.flag("transB"), widened(call[1]))),
                call.real("alpha", 1));
}

Values general_product(const Call& call) {
  const double beta = call.real("beta", 1);
  const Tensor result = scaled_product(call);
  return (call.has(2) && beta != 0 ? result + scaled(widened(call[2]), beta).expand(result.shape())
                                   : result)
      .to(call[0].dtype());
}

Values fused_product(const Call& call) { return scaled_product(call).to(call[0].dtype()); }
Values contracted(const Call& call) { return einsum(call.tensors(), call.text("equation")); }
Values determinant(const Call& call) { return linalg::det(widened(call[0])).to(call[0].dtype()); }

constexpr std::array kOperators = {
    Operator{"Det", determinant},
    Operator{"Einsum", contracted, "equation"},
    Operator{"Gemm", general_product, "alpha beta transA transB broadcast"},
    Operator{"MatMul", matrix_product},
    Operator{"com.microsoft.FusedMatMul", fused_product,
             "alpha transA transB transBatchA=0 transBatchB=0"},
};

}  // namespace

std::span<const Operator> products_operators() { return kOperators; }

}  // namespace lt::onnx
