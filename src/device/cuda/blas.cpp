// cuBLASLt is column-major, and to it a row-major matrix is that matrix's transpose. So it is given
// the two operands in the other order, and writes the transpose of the transposed product.

#include "device/cuda/blas.h"

#include <algorithm>
#include <bit>

#include "device/gpu/codegen/types.h"
#include "device/gpu/runtime/exit.h"

namespace lt::cuda {
namespace {

constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20U;
constexpr std::size_t kMostPlans = 4096;
constexpr std::uint64_t kBestAlignment = 256;
/// The values of `lt_primitive::precision` from which f32 may be rounded to TF32, and to bf16.
constexpr int kRelaxed = 1;
constexpr int kBf16 = 2;

constexpr const char* kRound = R"(
KERNEL void run(i64 first_group, i64 count, GLOBAL const u32* x, i64 offset, GLOBAL u16* result) {
  if (POSITION < count) result[POSITION] = put_bf16(get_f32(x[offset + POSITION]));
}
)";

cudaDataType data_type(std::int64_t type) {
  switch (type) {
    case LT_F16: return CUDA_R_16F;
    case LT_BF16: return CUDA_R_16BF;
    case LT_F32: return CUDA_R_32F;
    default: return CUDA_R_64F;
  }
}

cublasComputeType_t compute_type(const gpu::Matmul& p) {
  if (p.type == LT_F64) return CUBLAS_COMPUTE_64F;
  if (p.a.type != LT_F32 || p.precision < kRelaxed) return CUBLAS_COMPUTE_32F;
  return p.precision >= kBf16 ? CUBLAS_COMPUTE_32F_FAST_16BF : CUBLAS_COMPUTE_32F_FAST_TF32;
}

/// Makes an f32 operand refer to a copy in bf16, with the same strides, and returns that.
gpu::Scratch round_to_bf16(gpu::Device& device, gpu::Matmul& p, int side) {
  gpu::Matrices& x = side == 0 ? p.a : p.b;
  std::int64_t extent = 1 + (((side == 0 ? p.m : p.k) - 1) * x.row_stride) +
                        (((side == 0 ? p.k : p.n) - 1) * x.column_stride);
  for (const gpu::BatchAxis& axis : p.batch) extent += (axis.size - 1) * axis.strides[side];
  gpu::Scratch copy = device.allocate(extent * 2);
  run_items(device, kRound, extent, {extent, x.buffer, x.offset, copy.get()});
  x = {copy.get(), LT_BF16, 0, x.row_stride, x.column_stride};
  return copy;
}

/// One of the three batches of matrices, as it is stored in column-major order.
struct Stored {
  std::int64_t type;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t leading;
  std::int64_t is_transposed;
  std::int64_t batch_stride;
  std::int64_t alignment;  ///< In bytes, of each matrix.
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

template <class Value>
void set(auto setter, const auto& owned, auto attribute, Value value) {
  check(setter(owned.get(), attribute, &value, sizeof value), "setting an attribute of cuBLASLt");
}

Owned<cublasLtMatrixLayout_t> layout_of(const Stored& x, std::int64_t count) {
  const BlasApi& api = blas();
  cublasLtMatrixLayout_t handle = nullptr;
  check(api.cublasLtMatrixLayoutCreate(&handle, data_type(x.type), x.rows, x.columns, x.leading),
        "cublasLtMatrixLayoutCreate");
  Owned<cublasLtMatrixLayout_t> layout(handle, api.cublasLtMatrixLayoutDestroy);
  const auto setter = api.cublasLtMatrixLayoutSetAttribute;
  set<std::int32_t>(setter, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, count);
  set<std::int64_t>(setter, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, x.batch_stride);
  return layout;
}

}  // namespace

struct Blas::Problem {
  std::array<Stored, 3> matrices;  ///< The two operands in cuBLASLt's order, and the result.
  std::int64_t count;
  std::int64_t compute_type;
};

namespace {

/// A product with its algorithm. Its words are the addresses of the three matrices.
class Plan final : public Launcher {
 public:
  Plan(cublasLtHandle_t handle, void* workspace, const std::array<Stored, 3>& x, std::int64_t count,
       cublasComputeType_t compute)
      : handle_(handle),
        workspace_(workspace),
        is_f64_(compute == CUBLAS_COMPUTE_64F),
        layouts_{layout_of(x[0], count), layout_of(x[1], count), layout_of(x[2], count)},
        operation_(nullptr, blas().cublasLtMatmulDescDestroy) {
    cublasLtMatmulDesc_t operation = nullptr;
    check(blas().cublasLtMatmulDescCreate(&operation, compute, is_f64_ ? CUDA_R_64F : CUDA_R_32F),
          "cublasLtMatmulDescCreate");
    operation_.reset(operation);
    for (const int i : {0, 1}) {
      set<std::int32_t>(blas().cublasLtMatmulDescSetAttribute, operation_,
                        i == 0 ? CUBLASLT_MATMUL_DESC_TRANSA : CUBLASLT_MATMUL_DESC_TRANSB,
                        x[i].is_transposed != 0 ? CUBLAS_OP_T : CUBLAS_OP_N);
    }
  }

  /// Returns false if there is none.
  bool choose_algorithm(const std::array<Stored, 3>& x) {
    const BlasApi& api = blas();
    cublasLtMatmulPreference_t handle = nullptr;
    check(api.cublasLtMatmulPreferenceCreate(&handle), "cublasLtMatmulPreferenceCreate");
    const Owned<cublasLtMatmulPreference_t> preference(handle, api.cublasLtMatmulPreferenceDestroy);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      set(api.cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
    };
    const auto alignment = [&](int i) { return static_cast<std::uint32_t>(x[i].alignment); };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{kWorkspaceBytes});
    // The other schemes add the parts of a sum in the result's type, or in no fixed order.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment(0));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment(1));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment(2));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment(2));
    int found = 0;
    const cublasStatus_t code = api.cublasLtMatmulAlgoGetHeuristic(
        handle_, operation_.get(), layouts_[0].get(), layouts_[1].get(), layouts_[2].get(),
        layouts_[2].get(), handle, 1, &choice_, &found);
    return code == CUBLAS_STATUS_SUCCESS && found != 0;
  }

  void enqueue(CUstream stream, std::span<const std::uint64_t> words) const override {
    static constexpr float kSingleOne = 1;
    static constexpr double kDoubleOne = 1;
    static constexpr double kZero = 0;  // It has the same bits in both types.
    const void* one = is_f64_ ? static_cast<const void*>(&kDoubleOne) : &kSingleOne;
    check(blas().cublasLtMatmul(handle_, operation_.get(), one, as_pointer(words[0]),
                                layouts_[0].get(), as_pointer(words[1]), layouts_[1].get(), &kZero,
                                as_pointer(words[2]), layouts_[2].get(), as_pointer(words[2]),
                                layouts_[2].get(), &choice_.algo, workspace_, kWorkspaceBytes,
                                stream),
          "cublasLtMatmul");
  }

 private:
  cublasLtHandle_t handle_;
  void* workspace_;
  bool is_f64_;
  std::array<Owned<cublasLtMatrixLayout_t>, 3> layouts_;
  Owned<cublasLtMatmulDesc_t> operation_;
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

std::shared_ptr<const Launcher> Blas::plan_for(gpu::Device& device, const Problem& problem) {
  const auto numbers =
      std::bit_cast<std::array<std::int64_t, sizeof problem / sizeof(std::int64_t)>>(problem);
  const std::vector key(numbers.begin(), numbers.end());
  const std::scoped_lock lock(mutex_);
  if (const auto found = plans_.find(key); found != plans_.end()) return found->second;
  const ContextScope scope(context_);
  if (handle_ == nullptr) check(blas().cublasLtCreate(&handle_), "cublasLtCreate");
  if (workspace_ == nullptr) workspace_ = device.allocate(kWorkspaceBytes).release();
  if (plans_.size() >= kMostPlans) plans_.clear();
  const auto plan =
      std::make_shared<Plan>(handle_, workspace_->memory, problem.matrices, problem.count,
                             static_cast<cublasComputeType_t>(problem.compute_type));
  const bool has_algorithm = plan->choose_algorithm(problem.matrices);
  gpu::renew_exit_handler();
  return plans_[key] = has_algorithm ? plan : nullptr;
}

bool Blas::multiply(gpu::Device& device, gpu::Matmul p) {
  const std::optional<gpu::BlasLayout> a = p.a.as_blas(p.m, p.k);
  const std::optional<gpu::BlasLayout> b = p.b.as_blas(p.k, p.n);
  const std::int64_t matrices = p.batch.empty() ? 1 : p.batch.back().size;
  if (!a || !b || std::max({p.m, p.n, p.k, a->leading, b->leading, matrices}) > INT32_MAX)
    return false;
  gpu::Scratch rounded;
  if (p.precision >= kBf16 &&
      std::minmax({p.a.type, p.b.type}) == std::pair<int, int>(LT_BF16, LT_F32))
    rounded = round_to_bf16(device, p, p.a.type == LT_F32 ? 0 : 1);
  if (p.a.type != p.b.type) return false;

  bool is_done = true;
  for_each_batch_slice(p.batch, 1, [&](const gpu::BatchSlice& slice) {
    Problem problem{{}, slice.count, compute_type(p)};
    Command command;
    const auto add = [&](const lt_buffer* buffer, int type, std::int64_t offset, std::int64_t rows,
                         std::int64_t columns, gpu::BlasLayout layout, std::int64_t stride) {
      const std::uint64_t bytes = gpu::traits(type).bytes;
      const std::uint64_t address = as_address(buffer->memory) + (offset * bytes);
      const std::uint64_t step = slice.count > 1 ? stride * bytes : 0;
      if (!layout.is_transposed) std::swap(rows, columns);
      problem.matrices[command.words.size()] = {
          type,
          rows,
          columns,
          layout.leading,
          layout.is_transposed ? 1 : 0,
          stride,
          std::int64_t{1} << std::countr_zero(address | step | kBestAlignment)};
      command.words.push_back(address);
    };
    const auto [a_step, b_step] = slice.axes[0].strides;
    add(p.b.buffer, p.b.type, p.b.offset + slice.offsets[1], p.k, p.n, *b, b_step);
    add(p.a.buffer, p.a.type, p.a.offset + slice.offsets[0], p.m, p.k, *a, a_step);
    add(p.result, p.type, slice.first * p.m * p.n, p.m, p.n, {p.n, false}, p.m * p.n);
    command.launcher = plan_for(device, problem);
    is_done = is_done && command.launcher != nullptr;
    if (is_done) queue_->add(std::move(command));
  });
  return is_done;
}

}  // namespace lt::cuda
