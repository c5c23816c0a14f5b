#include "kernels/convolution/channels_last/window_product.h"

#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/channels_last/window_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/matmul/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

using V = Vector<float>;
constexpr std::int64_t kWidth = kLanes<float>;

/// Computes `count` register tiles of one height, for the pixels from `pixel` on.
using Tiles = void (*)(WindowProduct&, const Pixel* pixel, std::int64_t count);

/// Sums for `Rows` pixels and `Vectors` vectors of channels, all of which read the same inputs.
template <int Rows, int Vectors>
class DenseTile {
 public:
  static HWY_NOINLINE void multiply(WindowProduct& product, const Pixel* pixel,
                                    std::int64_t count) {
    for (; count > 0; --count, pixel += Rows) {
      std::array<const float*, Rows> inputs;
      Sums sums;
      HWY_UNROLL(8)
      for (int r = 0; r < Rows; ++r) {
        inputs[r] = product.input + pixel[r].input;
        HWY_UNROLL(4)
        for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::Zero(Tag<float>());
          if (v * sizeof(V) % kLineBytes == 0)
            __builtin_prefetch(product.out + pixel[r].output + (v * kWidth), 1);
        }
      }
      PrefetchStream ahead = product.ahead;
      for (const Run& run : product.runs) add_run(inputs, run, product, ahead, sums);
      product.ahead.first = ahead.first;
      store(sums, pixel, product);
    }
  }

 private:
  using Sums = std::array<std::array<V, Vectors>, Rows>;

  static HWY_INLINE void add_run(const std::array<const float*, Rows>& inputs, const Run& run,
                                 const WindowProduct& product, PrefetchStream& ahead, Sums& sums) {
    const float* weights = product.panel + (run.row * Vectors * kWidth);
    const float* const end = weights + (run.length * Vectors * kWidth);
    std::int64_t at = run.input;
    do {
      prefetch_to_l2(ahead.first);
      ahead.first = add_bytes(ahead.first, ahead.byte_step);
      std::array<V, Vectors> row;
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v) row[v] = hn::Load(Tag<float>(), weights + (v * kWidth));
      HWY_UNROLL(8)
      for (int r = 0; r < Rows; ++r) {
        const V factor = hn::Set(Tag<float>(), inputs[r][at]);
        HWY_UNROLL(4)
        for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
      }
      weights += Vectors * kWidth;
      at += product.input_step;
    } while (weights != end);
  }

  static HWY_INLINE void store(Sums& sums, const Pixel* pixel, const WindowProduct& product) {
    const Tag<float> d;
    constexpr int kLast = Vectors - 1;
    const std::int64_t rest = product.channels - (kLast * kWidth);
    float* const out = product.out;
    if (product.accumulate) {
      HWY_UNROLL(8)
      for (int r = 0; r < Rows; ++r) {
        const float* from = out + pixel[r].output;
        HWY_UNROLL(4)
        for (int v = 0; v < kLast; ++v)
          sums[r][v] = hn::Add(hn::LoadU(d, from + (v * kWidth)), sums[r][v]);
        sums[r][kLast] = hn::Add(load_first<float>(from + (kLast * kWidth), rest), sums[r][kLast]);
      }
    }
    HWY_UNROLL(8)
    for (int r = 0; r < Rows; ++r) {
      float* to = out + pixel[r].output;
      HWY_UNROLL(4)
      for (int v = 0; v < kLast; ++v) hn::StoreU(sums[r][v], d, to + (v * kWidth));
      store_first(sums[r][kLast], to + (kLast * kWidth), rest);
    }
  }
};

/// Sums for `Rows` pixels, a few vectors of channels at a time. Each lane reads the inputs of its
/// own group, which lie in the same vector of the input. A depthwise convolution has groups of one.
template <int Rows, bool IsDepthwise>
class LanewiseTile {
 public:
  static HWY_NOINLINE void multiply(WindowProduct& product, const Pixel* pixel,
                                    std::int64_t count) {
    for (; count > 0; --count, pixel += Rows) {
      std::int64_t channel = 0;
      for (; channel + (kVectors * kWidth) <= product.channels; channel += kVectors * kWidth)
        multiply_vectors<kVectors, false>(product, pixel, channel);
      for (; kVectors > 1 && channel + kWidth <= product.channels; channel += kWidth)
        multiply_vectors<1, false>(product, pixel, channel);
      if (channel < product.channels) multiply_vectors<1, true>(product, pixel, channel);
    }
  }

 private:
  /// Enough sums to hide the latency of a multiply-add. At an image's corners, a window has one
  /// pixel.
  static constexpr int kDepthwiseVectors = Rows <= 2 ? 4 : 2;
  static constexpr int kVectors = IsDepthwise ? kDepthwiseVectors : 1;

  template <int Vectors, bool IsPart>
  static HWY_INLINE void multiply_vectors(const WindowProduct& product, const Pixel* pixel,
                                          std::int64_t channel) {
    const Tag<float> d;
    const Tag<std::int32_t> indices;
    const std::int64_t width = round_up(product.channels, kWidth);
    const std::int64_t rest = product.channels - channel;
    const auto group_start =
        hn::And(hn::Iota(indices, 0),
                hn::Set(indices, -static_cast<std::int32_t>(product.lanes_per_group)));
    std::array<const float*, Rows> inputs;
    std::array<V, std::size_t{Rows} * Vectors> sums;
    HWY_UNROLL(8)
    for (int r = 0; r < Rows; ++r) inputs[r] = product.input + pixel[r].input + channel;
    HWY_UNROLL(16)
    for (V& sum : sums) sum = hn::Zero(d);
    for (const Run& run : product.runs) {
      for (std::int32_t i = 0; i < (IsDepthwise ? 1 : run.length); ++i) {
        const float* weights = product.panel + ((run.row + i) * width) + channel;
        const auto lanes = hn::IndicesFromVec(d, hn::Add(group_start, hn::Set(indices, i)));
        HWY_UNROLL(16)
        for (int s = 0; s < Rows * Vectors; ++s) {
          const float* from = inputs[s % Rows] + run.input + (s / Rows * kWidth);
          const V x = IsPart ? load_first<float>(from, rest) : hn::LoadU(d, from);
          sums[s] = hn::MulAdd(IsDepthwise ? x : hn::TableLookupLanes(x, lanes),
                               hn::Load(d, weights + (s / Rows * kWidth)), sums[s]);
        }
      }
    }
    float* const out = product.out + channel;
    HWY_UNROLL(16)
    for (int s = 0; s < Rows * Vectors; ++s) {
      float* to = out + pixel[s / Vectors].output + (s % Vectors * kWidth);
      const V sum = sums[(s % Vectors * Rows) + (s / Vectors)];
      IsPart ? store_first(sum, to, rest) : hn::StoreU(sum, d, to);
    }
  }
};

/// The tiles differ in height by one row at most, since a very low one has too few sums to hide
/// their latency.
void multiply_evenly(WindowProduct& product, std::span<const Tiles> by_height) {
  const std::int64_t rows = std::ssize(product.pixels);
  const Pixel* first = product.pixels.data();
  if (rows <= std::ssize(by_height)) return by_height[rows - 1](product, first, 1);
  const std::int64_t tiles = divide_up(rows, std::ssize(by_height));
  const std::int64_t height = rows / tiles;
  const std::int64_t taller = rows % tiles;
  if (taller > 0) by_height[height](product, first, taller);
  by_height[height - 1](product, first + (taller * (height + 1)), tiles - taller);
}

template <int Vectors, int... Rows>
constexpr std::array<Tiles, sizeof...(Rows)> dense_tiles(
    std::integer_sequence<int, Rows...> /*heights*/) {
  return {&DenseTile<Rows + 1, Vectors>::multiply...};
}

template <bool IsDepthwise, int... Rows>
constexpr std::array<Tiles, sizeof...(Rows)> lanewise_tiles(
    std::integer_sequence<int, Rows...> /*heights*/) {
  return {&LanewiseTile<Rows + 1, IsDepthwise>::multiply...};
}

template <int Vectors>
void multiply_dense(WindowProduct& product) {
  if constexpr (Vectors > 1) {
    if (product.channels <= (Vectors - 1) * kWidth) return multiply_dense<Vectors - 1>(product);
  }
  static constexpr auto kTiles =
      dense_tiles<Vectors>(std::make_integer_sequence<int, most_rows(Vectors)>());
  multiply_evenly(product, kTiles);
}

void target_multiply_windows(WindowProduct& product) {
  if (product.lanes_per_group == 0) return multiply_dense<kWidestPanel>(product);
  constexpr std::make_integer_sequence<int, most_rows(1)> kHeights;
  static constexpr auto kDepthwise =
      lanewise_tiles<true>(std::make_integer_sequence<int, most_rows(2)>());
  static constexpr auto kGrouped = lanewise_tiles<false>(kHeights);
  product.lanes_per_group == 1 ? multiply_evenly(product, kDepthwise)
                               : multiply_evenly(product, kGrouped);
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_multiply_windows);

void multiply_windows(WindowProduct& product) {
  HWY_DYNAMIC_DISPATCH(target_multiply_windows)(product);
}

}  // namespace lt::kernels
#endif
