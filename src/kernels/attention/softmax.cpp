#include "kernels/attention/softmax.h"

#include <algorithm>
#include <array>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/softmax.cpp"
#include <hwy/foreach_target.h>

#include "kernels/attention/exp-inl.h"
#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

template <class T>
constexpr T kMinusInfinity = -std::numeric_limits<T>::infinity();

template <class T>
void scale(T* data, std::int64_t count, T factor) {
  for (std::int64_t i = 0; i < count; ++i) data[i] *= factor;
}

template <class T>
void add(T* HWY_RESTRICT data, const T* addends, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) data[i] += addends[i];
}

template <class T>
void add_to_rows(T* data, std::int64_t rows, std::int64_t columns, const T* addends,
                 std::int64_t stride) {
  const Tag<T> d;
  for (std::int64_t row = 0; row < rows; ++row, data += columns, addends += stride) {
    if (*addends == 0) continue;  // Most of a padding mask.
    const auto addend = hn::Set(d, *addends);
    for (std::int64_t i = 0; i < columns; i += kLanes<T>) {
      hn::StoreU(hn::Add(hn::LoadU(d, data + i), addend), d, data + i);
    }
  }
}

/// Whether a NaN is kept or dropped here does not matter: its own weight will be NaN.
template <class T>
HWY_INLINE Vector<T> largest_of(const T* scores, std::int64_t count, std::int64_t stride) {
  const Tag<T> d;
  std::array<Vector<T>, 4> largest;
  largest.fill(hn::LoadU(d, scores));
  for (; count >= 4; count -= 4, scores += 4 * stride) {
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) largest[i] = hn::Max(largest[i], hn::LoadU(d, scores + i * stride));
  }
  for (; count > 0; --count, scores += stride)
    largest[0] = hn::Max(largest[0], hn::LoadU(d, scores));
  return hn::Max(hn::Max(largest[0], largest[1]), hn::Max(largest[2], largest[3]));
}

/// Returns what to subtract from the scores before `exp`: their maximum, or 0 while that is -inf,
/// since -inf - -inf would give NaN.
template <class T>
HWY_INLINE Vector<T> shift_for(Vector<T> largest) {
  return hn::IfThenZeroElse(hn::Eq(largest, hn::Set(Tag<T>(), kMinusInfinity<T>)), largest);
}

/// Replaces each score by exp(score - shift), and returns the sum of those weights.
template <class T>
HWY_INLINE Vector<T> exponentiate(T* scores, std::int64_t count, std::int64_t stride,
                                  Vector<T> shift) {
  const Tag<T> d;
  auto total = hn::Zero(d);
  for (; count >= 4; count -= 4, scores += 4 * stride) {
    std::array<Vector<T>, 4> weights;
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) weights[i] = hn::Sub(hn::LoadU(d, scores + i * stride), shift);
    softmax_exp<T>(weights);
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) hn::StoreU(weights[i], d, scores + i * stride);
    total =
        hn::Add(total, hn::Add(hn::Add(weights[0], weights[1]), hn::Add(weights[2], weights[3])));
  }
  for (; count > 0; --count, scores += stride) {
    const auto weight = softmax_exp<T>(hn::Sub(hn::LoadU(d, scores), shift));
    hn::StoreU(weight, d, scores);
    total = hn::Add(total, weight);
  }
  return total;
}

template <class T>
void weigh_columns(const ColumnSoftmax<T>& softmax, T* scores, std::int64_t keys, bool first) {
  const Tag<T> d;
  const ColumnSoftmax<T> state = softmax;  // A copy, which the stores below cannot alias.
  for (std::int64_t column = 0; column < state.columns; column += kLanes<T>) {
    const auto before =
        first ? hn::Set(d, kMinusInfinity<T>) : hn::LoadU(d, state.largest + column);
    const auto largest = hn::Max(before, largest_of(scores + column, keys, state.columns));
    const auto shift = shift_for<T>(largest);
    auto total = exponentiate(scores + column, keys, state.columns, shift);
    if (!first) {
      const auto decay = softmax_exp<T>(hn::Sub(before, shift));
      total = hn::MulAdd(hn::LoadU(d, state.total + column), decay, total);
      T* weighted = state.weighted + column;
      for (std::int64_t i = 0; i < state.value_width; ++i, weighted += state.columns) {
        hn::StoreU(hn::Mul(hn::LoadU(d, weighted), decay), d, weighted);
      }
    }
    hn::StoreU(largest, d, state.largest + column);
    hn::StoreU(total, d, state.total + column);
  }
}

template <class T>
void finish_columns(const ColumnSoftmax<T>& softmax) {
  const Tag<T> d;
  const ColumnSoftmax<T> state = softmax;
  for (std::int64_t column = 0; column < state.columns; column += kLanes<T>) {
    const auto total = hn::LoadU(d, state.total + column);
    const auto empty = hn::Eq(total, hn::Zero(d));
    const auto factor = hn::Div(hn::Set(d, 1), total);
    T* weighted = state.weighted + column;
    for (std::int64_t i = 0; i < state.value_width; ++i, weighted += state.columns) {
      hn::StoreU(hn::IfThenZeroElse(empty, hn::Mul(hn::LoadU(d, weighted), factor)), d, weighted);
    }
  }
}

template <class T>
void weigh_row(RowSoftmax<T>& state, T* scores, std::int64_t keys, bool first) {
  const Tag<T> d;
  for (; keys % kLanes<T> != 0; ++keys) scores[keys] = kMinusInfinity<T>;
  const std::int64_t vectors = keys / kLanes<T>;
  const auto before = hn::Set(d, first ? kMinusInfinity<T> : state.largest);
  const auto largest = hn::Max(before, hn::MaxOfLanes(d, largest_of(scores, vectors, kLanes<T>)));
  // Lanes may disagree after a NaN, but the result is then NaN in any case.
  const auto shift = shift_for<T>(largest);
  T total = hn::GetLane(hn::SumOfLanes(d, exponentiate(scores, vectors, kLanes<T>, shift)));
  if (!first) {
    const T decay = hn::GetLane(softmax_exp<T>(hn::Sub(before, shift)));
    total += state.total * decay;
    scale(state.weighted, state.value_width, decay);
  }
  state.largest = hn::GetLane(largest);
  state.total = total;
}

template <class T>
void pull_back_row(T* scores, T* cotangents, std::int64_t keys, T factor) {
  const Tag<T> d;
  RowSoftmax<T> state;
  weigh_row(state, scores, keys, /*first=*/true);
  for (; keys % kLanes<T> != 0; ++keys) cotangents[keys] = 0;
  const auto reciprocal = hn::Set(d, state.total == 0 ? 0 : 1 / state.total);
  auto mean = hn::Zero(d);
  for (std::int64_t i = 0; i < keys; i += kLanes<T>) {
    const auto weight = hn::Mul(hn::LoadU(d, scores + i), reciprocal);
    hn::StoreU(weight, d, scores + i);
    mean = hn::MulAdd(weight, hn::LoadU(d, cotangents + i), mean);
  }
  mean = hn::SumOfLanes(d, mean);
  for (std::int64_t i = 0; i < keys; i += kLanes<T>) {
    const auto excess = hn::Mul(hn::Sub(hn::LoadU(d, cotangents + i), mean), hn::Set(d, factor));
    hn::StoreU(hn::Mul(hn::LoadU(d, scores + i), excess), d, cotangents + i);
  }
}

template <class T>
constexpr SoftmaxKernels<T> kKernels{
    scale<T>,          add<T>,       add_to_rows<T>,  weigh_columns<T>,
    finish_columns<T>, weigh_row<T>, pull_back_row<T>};

const SoftmaxKernels<float>* float_kernels() { return &kKernels<float>; }
const SoftmaxKernels<double>* double_kernels() { return &kKernels<double>; }

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
const SoftmaxKernels<float>& softmax_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_kernels)();
}

template <>
const SoftmaxKernels<double>& softmax_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace lt::kernels
#endif
