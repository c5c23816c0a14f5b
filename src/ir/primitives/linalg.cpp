#include "ir/primitives/linalg.h"

#include "ir/primitives/rules.h"

namespace lt::prim {

using namespace ir;

namespace {

using Types = std::vector<TensorType>;

template <std::size_t Count>
TensorType matrices_rule(const Operation& /*operation*/, OperandTypes operands) {
  ensure(operands.size() == Count && is_real(operands[0]->dtype) && operands[0]->shape.size() >= 2,
         "wrong operands for a primitive");
  TensorType fitting = *operands[0];
  fitting.shape.back() = operands.back()->shape.back();
  ensure(same(fitting, *operands.back()), "a system's two sides do not fit");
  return {fitting.dtype, {}};
}

/// The first operand.
struct Batch {
  explicit Batch(OperandTypes operands)
      : type(*operands[0]), rows(type.shape.end()[-2]), columns(type.shape.back()) {
    type.shape.resize(type.shape.size() - 2);
  }

  /// The type of a result with this shape for each matrix.
  TensorType each(const Shape& shape) const {
    TensorType result = type;
    result.shape.insert(result.shape.end(), shape.begin(), shape.end());
    return result;
  }
  TensorType info() const { return {i32, type.shape}; }

  TensorType type;
  Dim rows, columns;
};

Types svd_results(const Operation& operation, OperandTypes operands) {
  const Batch x(operands);
  const bool square = operation.as<Factorization>().square_factors;
  const Dim k = lt::min(x.rows, x.columns);
  return {x.each({x.rows, square ? x.rows : k}), x.each({k}),
          x.each({square ? x.columns : k, x.columns})};
}

Types eigh_results(const Operation& /*operation*/, OperandTypes operands) {
  const Batch x(operands);
  return {x.each({x.rows}), *operands[0]};
}

Types qr_results(const Operation& operation, OperandTypes operands) {
  const Batch x(operands);
  const Dim k = operation.as<Factorization>().square_factors ? x.rows : lt::min(x.rows, x.columns);
  return {x.each({x.rows, k}), x.each({k, x.columns})};
}

Types determinant_results(const Operation& /*operation*/, OperandTypes operands) {
  const TensorType number = Batch(operands).type;
  return {number, number, number};
}

Types solution(const Operation& /*operation*/, OperandTypes operands) { return {*operands[1]}; }

Types result_and_info(const Operation& /*operation*/, OperandTypes operands) {
  return {*operands.back(), Batch(operands).info()};
}

/// Any of them fails if it needs LAPACK and that is missing.
template <std::size_t Count>
constexpr Primitive on_matrices(std::string_view name,
                                decltype(Primitive::result_types) result_types,
                                std::optional<DataCheck::Kind> failure = {}) {
  return {.name = name,
          .kind = OpKind::large,
          .shape_rule = matrices_rule<Count>,
          .result_types = result_types,
          .failure = failure,
          .may_fail = always};
}

}  // namespace

constexpr Primitive svd = on_matrices<1>("svd", svd_results);
constexpr Primitive eigh = on_matrices<1>("eigh", eigh_results);
constexpr Primitive qr = on_matrices<1>("qr", qr_results);
constexpr Primitive determinant = on_matrices<1>("determinant", determinant_results);
constexpr Primitive solve_triangular = on_matrices<2>("solve_triangular", solution);
constexpr Primitive cholesky =
    on_matrices<1>("cholesky", result_and_info, DataCheck::Kind::indefinite);
constexpr Primitive solve = on_matrices<2>("solve", result_and_info, DataCheck::Kind::singular);

}  // namespace lt::prim
