// cuBLASLt: the real one keeps the descriptors, and so checks their attributes. The product is a
// plain loop, which rounds its operands as the tensor cores would.

#include <cublasLt.h>

#include <array>
#include <bit>
#include <cmath>

#include "device/cuda/emulator/emulator.h"

namespace {

using lt::emulator::require;

template <class Value>
Value attribute(auto getter, auto subject, auto which) {
  Value value{};
  std::size_t written = 0;
  require(getter(subject, which, &value, sizeof value, &written) == CUBLAS_STATUS_SUCCESS,
          "cuBLASLt has the descriptor");
  return value;
}

float keeping_bits(float x, unsigned bits) {
  const std::uint32_t half = 1U << (22 - bits);
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(x) + half) & ~((2 * half) - 1));
}

float from_f16(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  float size = std::ldexp(static_cast<float>(fraction + (exponent > 0 ? 1024 : 0)),
                          std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (bits >> 15) != 0 ? -size : size;
}

/// A batch of column-major matrices.
struct Matrices {
  Matrices(cublasLtMatrixLayout_t layout, const void* data, bool transposed)
      : address(reinterpret_cast<CUdeviceptr>(data)) {
    const auto get = LT_REAL(LT_CUBLAS, cublasLtMatrixLayoutGetAttribute);
    type = attribute<cudaDataType>(get, layout, CUBLASLT_MATRIX_LAYOUT_TYPE);
    rows = attribute<std::int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_ROWS);
    columns = attribute<std::int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_COLS);
    column_stride = attribute<std::int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_LD);
    count = attribute<std::int32_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
    batch_stride =
        attribute<std::int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
    require(column_stride >= rows, "a leading dimension is at least the number of rows");
    if (!transposed) return;
    std::swap(rows, columns);
    std::swap(row_stride, column_stride);
  }

  std::int64_t index(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
    return (matrix * batch_stride) + (row * row_stride) + (column * column_stride);
  }
  std::int64_t element_bytes() const {
    if (type == CUDA_R_64F) return 8;
    return type == CUDA_R_32F ? 4 : 2;
  }
  void* on_host() const {
    return lt::emulator::on_host(address,
                                 (index(count - 1, rows - 1, columns - 1) + 1) * element_bytes());
  }
  bool is_aligned(std::uint64_t bytes) const {
    return (address | (count > 1 ? batch_stride * element_bytes() : 0)) % bytes == 0;
  }

  double read(const void* data, std::int64_t at, cublasComputeType_t compute) const {
    if (type == CUDA_R_64F) return static_cast<const double*>(data)[at];
    if (type != CUDA_R_32F) {
      const std::uint16_t bits = static_cast<const std::uint16_t*>(data)[at];
      return type == CUDA_R_16F ? from_f16(bits) : std::bit_cast<float>(std::uint32_t{bits} << 16U);
    }
    const float x = static_cast<const float*>(data)[at];
    if (compute == CUBLAS_COMPUTE_32F) return x;
    return keeping_bits(x, compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? 10 : 7);
  }

  CUdeviceptr address;
  cudaDataType type;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride = 1;
  std::int64_t column_stride;
  std::int64_t count;
  std::int64_t batch_stride;
};

void multiply(const Matrices& a, const Matrices& b, const Matrices& d,
              cublasComputeType_t compute) {
  const void* left = a.on_host();
  const void* right = b.on_host();
  void* result = d.on_host();
  for (std::int64_t element = 0; element < d.count * d.rows * d.columns; ++element) {
    const std::int64_t i = element % d.rows;
    const std::int64_t j = element / d.rows % d.columns;
    const std::int64_t matrix = element / d.rows / d.columns;
    double total = 0;
    for (std::int64_t t = 0; t < a.columns; ++t)
      total += a.read(left, a.index(matrix, i, t), compute) *
               b.read(right, b.index(matrix, t, j), compute);
    if (d.type == CUDA_R_64F) {
      static_cast<double*>(result)[d.index(matrix, i, j)] = total;
    } else {
      static_cast<float*>(result)[d.index(matrix, i, j)] = static_cast<float>(total);
    }
  }
  ++lt::emulator::lt_emulator_counters()->products;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-named-parameter)

#define LT_PASS_ON(function, parameters, arguments) \
  cublasStatus_t function parameters { return LT_REAL(LT_CUBLAS, function) arguments; }
#define LT_DESCRIPTOR(name, Attribute)                                                       \
  LT_PASS_ON(name##Destroy, (name##_t x), (x))                                               \
  LT_PASS_ON(name##SetAttribute, (name##_t x, Attribute which, const void* value, size_t n), \
             (x, which, value, n))

LT_DESCRIPTOR(cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t)
LT_DESCRIPTOR(cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t)
LT_DESCRIPTOR(cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t)
LT_PASS_ON(cublasLtMatmulDescCreate,
           (cublasLtMatmulDesc_t * x, cublasComputeType_t compute, cudaDataType_t scale),
           (x, compute, scale))
LT_PASS_ON(cublasLtMatrixLayoutCreate,
           (cublasLtMatrixLayout_t * x, cudaDataType type, uint64_t rows, uint64_t columns,
            int64_t leading),
           (x, type, rows, columns, leading))
LT_PASS_ON(cublasLtMatmulPreferenceCreate, (cublasLtMatmulPreference_t * x), (x))

const char* cublasLtGetStatusName(cublasStatus_t code) {
  return LT_REAL(LT_CUBLAS, cublasLtGetStatusName)(code);
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  *handle = reinterpret_cast<cublasLtHandle_t>(lt::emulator::lt_emulator_counters());
  return CUBLAS_STATUS_SUCCESS;
}

/// The "algorithm" is the alignment that it may count on for each operand.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* found) {
  const std::array kinds = {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
                            CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                            CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES};
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    results->algo.data[i] = attribute<std::uint32_t>(
        LT_REAL(LT_CUBLAS, cublasLtMatmulPreferenceGetAttribute), preference, kinds[i]);
  }
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* left, cublasLtMatrixLayout_t left_layout,
                              const void* right, cublasLtMatrixLayout_t right_layout,
                              const void* beta, const void*, cublasLtMatrixLayout_t, void* result,
                              cublasLtMatrixLayout_t result_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void*, size_t,
                              cudaStream_t stream) {
  const auto get = LT_REAL(LT_CUBLAS, cublasLtMatmulDescGetAttribute);
  const auto is_transposed = [&](auto which) {
    return attribute<std::int32_t>(get, operation, which) == CUBLAS_OP_T;
  };
  const auto compute = static_cast<cublasComputeType_t>(
      attribute<std::int32_t>(get, operation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE));
  const Matrices a(left_layout, left, is_transposed(CUBLASLT_MATMUL_DESC_TRANSA));
  const Matrices b(right_layout, right, is_transposed(CUBLASLT_MATMUL_DESC_TRANSB));
  const Matrices d(result_layout, result, false);
  require(a.type == b.type && d.type == (compute == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F),
          "a product has a combination of types that the emulator knows");
  require(a.rows == d.rows && a.columns == b.rows && b.columns == d.columns && a.count == d.count &&
              b.count == d.count,
          "the sizes of a product fit");
  require(d.read(alpha, 0, compute) == 1 && d.read(beta, 0, compute) == 0,
          "a product is not scaled");
  require(a.is_aligned(algorithm->data[0]) && b.is_aligned(algorithm->data[1]) &&
              d.is_aligned(algorithm->data[2]),
          "the matrices are aligned as the algorithm was told");
  const CUresult code = lt::emulator::enqueue(stream, [=] { multiply(a, b, d, compute); });
  return code == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-named-parameter)
