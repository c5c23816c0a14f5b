// For a block of queries, the weights are computed again and the cotangent is taken back through
// them. So only a block of rows of the [queries, keys] matrices exists at a time.

#include <algorithm>
#include <array>

#include "kernels/attention/attention.h"
#include "kernels/attention/softmax.h"
#include "kernels/matmul/tile_product.h"
#include "kernels/system/run_context.h"
#include "kernels/system/threads.h"

namespace lt::kernels {
namespace {

/// With fewer queries in a block, packing the keys for each would cost too much.
constexpr std::int64_t kLeastQueries = 48;
constexpr std::int64_t kMostQueries = 192;
/// The weights of a block take about so many elements, which leaves them in the second cache.
constexpr std::int64_t kBlockElements = 1 << 15;

/// The gradients of one key head, and of the query heads that share it.
template <class T>
class HeadGradient {
 public:
  HeadGradient(const AttentionGradient& problem, std::int64_t batch, std::int64_t key_head)
      : g_(problem),
        p_(problem.forward),
        batch_(batch),
        key_head_(key_head),
        block_(std::min(p_.queries, std::clamp(kBlockElements / std::max<std::int64_t>(p_.keys, 1),
                                               kLeastQueries, kMostQueries))),
        row_(padded_row_bytes(p_.keys * std::int64_t{sizeof(T)}) / std::int64_t{sizeof(T)}),
        storage_(2 * block_ * row_ * sizeof(T)),
        weights_(storage_.data<T>()),
        slopes_(weights_ + (block_ * row_)) {}

  void run() {
    for (std::int64_t key = 0; key < p_.keys; ++key) {
      std::fill_n(of_key(g_.key, p_.width, key), p_.width, 0);
      std::fill_n(of_key(g_.value, p_.value_width, key), p_.value_width, 0);
    }
    const std::int64_t sharers = p_.heads / p_.key_heads;
    for (std::int64_t head = key_head_ * sharers; head < (key_head_ + 1) * sharers; ++head) {
      for (std::int64_t first = 0; first < p_.queries; first += block_) {
        throw_if_stopped();
        add_block(head, {first, std::min(first + block_, p_.queries)});
      }
    }
  }

 private:
  MatrixView matrix(const Strided& x, std::int64_t head) const {
    return MatrixView{x.data, x.dtype, x.strides[2], x.strides[3]}.moved((batch_ * x.strides[0]) +
                                                                         (head * x.strides[1]));
  }
  T* of_key(void* all, std::int64_t width, std::int64_t key) const {
    return static_cast<T*>(all) +
           (((((batch_ * p_.keys) + key) * p_.key_heads) + key_head_) * width);
  }
  std::int64_t keys_seen_by(std::int64_t query) const {
    return p_.causal ? std::clamp<std::int64_t>(query + p_.lead() + 1, 0, p_.keys) : p_.keys;
  }

  /// `sizes` is m, n and k.
  void multiply(const MatrixView& a, const MatrixView& b, std::array<std::int64_t, 3> sizes, T* c,
                std::int64_t c_row_stride, bool accumulate) const {
    const auto [m, n, k] = sizes;
    if (m == 0 || n == 0) return;
    multiply_tile({p_.dtype, &microkernel(p_.dtype), m, n, k, a, b, nullptr,
                   reinterpret_cast<std::byte*>(c), c_row_stride, accumulate},
                  {0, m, 0, n});
  }

  void add_block(std::int64_t head, Interval queries) {
    const std::int64_t rows = queries.size();
    const std::int64_t keys = keys_seen_by(queries.end - 1);
    const MatrixView query = matrix(p_.query, head).from(queries.begin, 0);
    const MatrixView cotangent = matrix(g_.cotangent, head).from(queries.begin, 0);
    const MatrixView key = matrix(p_.key, key_head_);
    multiply(query, key.transposed(), {rows, keys, p_.width}, weights_, row_, false);
    multiply(cotangent, matrix(p_.value, key_head_).transposed(), {rows, keys, p_.value_width},
             slopes_, row_, false);
    for (std::int64_t row = 0; row < rows; ++row)
      pull_back_row(head, queries.begin + row, weights_ + (row * row_), slopes_ + (row * row_),
                    keys);

    const MatrixView weights{weights_, p_.dtype, row_, 1};
    const MatrixView slopes{slopes_, p_.dtype, row_, 1};
    multiply(weights.transposed(), cotangent, {keys, p_.value_width, rows},
             of_key(g_.value, p_.value_width, 0), p_.key_heads * p_.value_width, true);
    multiply(slopes.transposed(), query, {keys, p_.width, rows}, of_key(g_.key, p_.width, 0),
             p_.key_heads * p_.width, true);
    const std::int64_t first = (((batch_ * p_.queries) + queries.begin) * p_.heads) + head;
    multiply(slopes, key, {rows, p_.width, keys}, static_cast<T*>(g_.query) + (first * p_.width),
             p_.heads * p_.width, false);
  }

  /// Turns a query's products with the keys into its weights, and the cotangents of those weights
  /// into the cotangents of the products.
  void pull_back_row(std::int64_t head, std::int64_t query, T* weights, T* slopes,
                     std::int64_t keys) const {
    const std::int64_t seen = keys_seen_by(query);
    const auto scale = static_cast<T>(p_.scale);
    if (seen > 0) {
      softmax_.scale(weights, seen, scale);
      if (p_.mask.data != nullptr) add_mask(matrix(p_.mask, head).from(query, 0), weights, seen);
      softmax_.pull_back_row(weights, slopes, seen, scale);
    }
    std::fill(weights + seen, weights + keys, 0);
    std::fill(slopes + seen, slopes + keys, 0);
  }

  void add_mask(const MatrixView& mask, T* scores, std::int64_t count) const {
    const auto* addends = static_cast<const T*>(mask.data);
    if (mask.column_stride == 1) return softmax_.add(scores, addends, count);
    for (std::int64_t i = 0; i < count; ++i) scores[i] += addends[i * mask.column_stride];
  }

  const AttentionGradient& g_;
  const Attention& p_;
  const SoftmaxKernels<T>& softmax_ = softmax_kernels<T>();
  std::int64_t batch_, key_head_;
  std::int64_t block_, row_;  ///< The queries in a block, and the stride of its rows.
  Block storage_;
  T* weights_;
  T* slopes_;
};

}  // namespace

double attention_gradient_bytes(DType dtype, double keys) {
  const double elements = std::max(kLeastQueries * keys, double{kBlockElements});
  return 2 * ((elements * static_cast<double>(size_of(dtype))) + (2 * kMostQueries * kLineBytes));
}

void attention_gradient(const AttentionGradient& problem, int threads) {
  const Attention& p = problem.forward;
  // Five products, at about 30 multiply-adds in a nanosecond.
  const double nanoseconds = static_cast<double>(p.batch * p.heads * p.queries) *
                             static_cast<double>(p.keys * (p.width + p.value_width + 16)) / 12;
  parallel_for(p.batch * p.key_heads, threads_worth_using(nanoseconds, threads),
               [&](std::int64_t task) {
                 if (p.dtype == f32) {
                   HeadGradient<float>(problem, task / p.key_heads, task % p.key_heads).run();
                 } else {
                   HeadGradient<double>(problem, task / p.key_heads, task % p.key_heads).run();
                 }
               });
}

}  // namespace lt::kernels
