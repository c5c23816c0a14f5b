#include "kernels/quantized/decode.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized/decode.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kPanel = QuantizedMatrix::kPanel;
constexpr std::int64_t kChunk = QuantizedMatrix::kChunk;
/// How far ahead the planes of numbers are prefetched, which is into a later panel.
constexpr std::int64_t kNumbersAhead = 48 * kPanel;
using Floats = Vector<float>;

/// Steps through the segments of one panel, and reads their numbers a vector of rows at a time.
class SegmentCursor {
 public:
  SegmentCursor(const QuantizedMatrix& weight, std::int64_t panel, std::int64_t chunk)
      : weight_(weight), length_(kChunk / weight.segments_per_chunk()) {
    const std::int64_t groups = divide_up(weight.columns, weight.group);
    const std::int64_t group = chunk * kChunk / weight.group;
    group_ = ((panel * groups) + group) * kPanel;
    last_group_ = (((panel + 1) * groups) - 1) * kPanel;
    scale_ =
        ((panel * divide_up(groups, weight.groups_per_scale)) + (group / weight.groups_per_scale)) *
        kPanel;
    columns_left_ = ((group + 1) * weight.group) - (chunk * kChunk);
    groups_left_ = weight.groups_per_scale - (group % weight.groups_per_scale);
  }

  /// The padding after the last group keeps that group's numbers.
  HWY_INLINE void advance() {
    columns_left_ -= length_;
    if (columns_left_ > 0 || group_ == last_group_) return;
    columns_left_ = weight_.group;
    group_ += kPanel;
    if (--groups_left_ > 0) return;
    groups_left_ = weight_.groups_per_scale;
    scale_ += kPanel;
  }

  HWY_INLINE void prefetch() const {
    const std::int64_t bytes = (scale_ + kNumbersAhead) * (weight_.scale_type == f32 ? 4 : 2);
    __builtin_prefetch(static_cast<const std::byte*>(weight_.scales) + bytes);
    if (weight_.offsets != nullptr)
      __builtin_prefetch(static_cast<const std::byte*>(weight_.offsets) + bytes);
    if (weight_.zero_points != nullptr)
      __builtin_prefetch(weight_.zero_points + group_ + kNumbersAhead);
    if (weight_.scale_factors != nullptr)
      __builtin_prefetch(weight_.scale_factors + group_ + kNumbersAhead);
    if (weight_.offset_factors != nullptr)
      __builtin_prefetch(weight_.offset_factors + group_ + kNumbersAhead);
  }

  HWY_INLINE Floats scale(std::int64_t row) const {
    return scaled(weight_.scales, weight_.scale_factors, row);
  }
  HWY_INLINE Floats offset(std::int64_t row) const {
    return scaled(weight_.offsets, weight_.offset_factors, row);
  }
  HWY_INLINE Floats zero(std::int64_t row) const {
    if (weight_.zero_points == nullptr) return hn::Set(Tag<float>(), weight_.default_zero_point());
    return widened(weight_.zero_points + group_ + row);
  }

 private:
  template <class Byte>
  static HWY_INLINE Floats widened(const Byte* bytes) {
    const Tag<std::int32_t> d;
    return hn::ConvertTo(Tag<float>(),
                         hn::PromoteTo(d, hn::LoadU(hn::Rebind<Byte, Tag<std::int32_t>>(), bytes)));
  }

  HWY_INLINE Floats scaled(const void* reals, const std::int8_t* factors, std::int64_t row) const {
    const std::int64_t at = scale_ + row;
    Floats value;
    if (weight_.scale_type == f16) {
      value = load_as<float>(static_cast<const F16*>(reals) + at);
    } else if (weight_.scale_type == bf16) {
      value = load_as<float>(static_cast<const BF16*>(reals) + at);
    } else {
      value = load_as<float>(static_cast<const float*>(reals) + at);
    }
    return factors == nullptr ? value : hn::Mul(value, widened(factors + group_ + row));
  }

  const QuantizedMatrix weight_;  // A copy, which no store can alias.
  std::int64_t length_;
  std::int64_t group_, last_group_, scale_;  ///< Positions in the planes.
  std::int64_t columns_left_, groups_left_;
};

/// The usual case, which a product with one row would spend a fifth of its time on otherwise: each
/// chunk has a scale of a half type, and nothing else.
template <class Half>
void widen_scales(const QuantizedMatrix& weight, std::int64_t panel, SegmentScales* segments) {
  const Tag<float> d;
  const std::int64_t count = weight.chunks();
  const Floats minus_zero = hn::Set(d, -weight.default_zero_point());
  const Half* scales = static_cast<const Half*>(weight.scales) + (panel * count * kPanel);
  for (std::int64_t s = 0; s < count; ++s, scales += kPanel) {
    __builtin_prefetch(scales + kNumbersAhead);
    for (std::int64_t row = 0; row < kPanel; row += kLanes<float>) {
      const Floats scale = load_as<float>(scales + row);
      hn::Store(scale, d, &segments[s].scale[row]);
      hn::Store(hn::Mul(minus_zero, scale), d, &segments[s].bias[row]);
    }
  }
}

void target_decode_scales(const QuantizedMatrix& weight, std::int64_t panel,
                          SegmentScales* segments) {
  const Tag<float> d;
  const bool has_offsets = weight.offsets != nullptr;
  if (weight.group == kChunk && weight.scale_type != f32 && !has_offsets &&
      weight.zero_points == nullptr && weight.scale_factors == nullptr)
    return (weight.scale_type == f16 ? widen_scales<F16> : widen_scales<BF16>)(weight, panel,
                                                                               segments);
  const std::int64_t count = weight.chunks() * weight.segments_per_chunk();
  SegmentCursor at(weight, panel, 0);
  for (std::int64_t s = 0; s < count; ++s, at.advance()) {
    at.prefetch();
    HWY_UNROLL(2)
    for (std::int64_t row = 0; row < kPanel; row += kLanes<float>) {
      const Floats scale = at.scale(row);
      hn::Store(scale, d, &segments[s].scale[row]);
      hn::Store(hn::NegMulAdd(at.zero(row), scale, has_offsets ? at.offset(row) : hn::Zero(d)), d,
                &segments[s].bias[row]);
    }
  }
}

/// Half a chunk, for a vector of rows.
template <int Bits>
HWY_INLINE void decode_half(const std::uint32_t* words, int half, const SegmentCursor& at,
                            std::int64_t row, bool has_offsets, float* line, std::int64_t stride) {
  const Tag<std::uint32_t> d;
  constexpr int kLow = Bits == 8 ? 8 : 4;
  constexpr int kHigh = Bits - kLow;
  const Floats scale = at.scale(row);
  const Floats zero = at.zero(row);
  // Adding -0 changes no bit.
  const Floats offset = has_offsets ? at.offset(row) : hn::Set(Tag<float>(), -0.0F);
  for (int step = 4 * half; step < 4 * (half + 1); ++step) {
    auto bytes = hn::LoadU(d, words + (step % kLow * kPanel) + row);
    if constexpr (kLow < 8)
      bytes = hn::And(hn::ShiftRightSame(bytes, 4 * half), hn::Set(d, 0x0F0F0F0F));
    if constexpr (kHigh > 0) {
      const auto high = hn::ShiftRightSame(
          hn::LoadU(d, words + ((kLow + (step % kHigh)) * kPanel) + row), step / kHigh * kHigh);
      bytes = hn::Or(
          bytes, hn::ShiftLeft<4>(hn::And(high, hn::Set(d, 0x01010101U * ((1U << kHigh) - 1)))));
    }
    HWY_UNROLL(4)
    for (int byte = 0; byte < 4; ++byte, line += stride, bytes = hn::ShiftRight<8>(bytes)) {
      const Floats code = hn::ConvertTo(
          Tag<float>(), hn::BitCast(Tag<std::int32_t>(), hn::And(bytes, hn::Set(d, 0xFF))));
      hn::StoreU(hn::Add(hn::Mul(hn::Sub(code, zero), scale), offset), Tag<float>(), line + row);
    }
  }
}

template <int Bits>
void decode_chunks_of(const QuantizedMatrix& weight, std::int64_t panel, Interval chunks,
                      float* lines, std::int64_t stride) {
  const bool has_offsets = weight.offsets != nullptr;
  const bool has_halves = weight.segments_per_chunk() == 2;
  const std::uint32_t* words = weight.words_at(panel, chunks.begin);
  SegmentCursor at(weight, panel, chunks.begin);
  for (std::int64_t chunk = chunks.begin; chunk < chunks.end; ++chunk, words += Bits * kPanel) {
    for (int half = 0; half < 2; ++half, lines += kChunk / 2 * stride) {
      for (std::int64_t row = 0; row < kPanel; row += kLanes<float>)
        decode_half<Bits>(words, half, at, row, has_offsets, lines, stride);
      if (has_halves || half == 1) at.advance();
    }
  }
}

void target_decode_chunks(const QuantizedMatrix& weight, std::int64_t panel, Interval chunks,
                          float* lines, std::int64_t stride) {
  switch (weight.bits) {
    case 4: return decode_chunks_of<4>(weight, panel, chunks, lines, stride);
    case 5: return decode_chunks_of<5>(weight, panel, chunks, lines, stride);
    case 6: return decode_chunks_of<6>(weight, panel, chunks, lines, stride);
    default: return decode_chunks_of<8>(weight, panel, chunks, lines, stride);
  }
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_decode_scales);
HWY_EXPORT(target_decode_chunks);

void decode_scales(const QuantizedMatrix& weight, std::int64_t panel, SegmentScales* segments) {
  HWY_DYNAMIC_DISPATCH(target_decode_scales)(weight, panel, segments);
}

void decode_chunks(const QuantizedMatrix& weight, std::int64_t panel, Interval chunks, float* lines,
                   std::int64_t line_stride) {
  HWY_DYNAMIC_DISPATCH(target_decode_chunks)(weight, panel, chunks, lines, line_stride);
}

}  // namespace lt::kernels
#endif
