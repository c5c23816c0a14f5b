// Vectors lie along the channels. Between the transforms of the input and of the result, each
// position in a tile has one matmul of [tiles, channels] by [channels, filters].

#include "kernels/convolution/channels_last/winograd.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "kernels/convolution/channels_last/winograd_matrices.h"
#include "kernels/matmul/tile_product.h"
#include "kernels/system/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/channels_last/winograd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lt::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
using Pair = std::array<std::int64_t, 2>;
constexpr std::int64_t kLanes = hn::MaxLanes(D());

/// `matrix * square * matrix^T` on vectors. Strides are between rows and between columns.
template <std::size_t Rows, std::size_t Side>
HWY_INLINE void transform(const std::array<std::array<double, Side>, Rows>& matrix,
                          const float* from, Pair from_strides, float* to, Pair to_strides) {
  const auto combine = [&](std::size_t row, const std::array<V, Side>& terms) HWY_ATTR {
    V sum = hn::Zero(D());
    HWY_UNROLL(6)
    for (std::size_t j = 0; j < Side; ++j) {
      if (matrix[row][j] != 0)
        sum = hn::MulAdd(hn::Set(D(), static_cast<float>(matrix[row][j])), terms[j], sum);
    }
    return sum;
  };
  std::array<std::array<V, Side>, Rows> half;
  for (std::size_t column = 0; column < Side; ++column) {
    std::array<V, Side> terms;
    HWY_UNROLL(6)
    for (std::size_t j = 0; j < Side; ++j)
      terms[j] = hn::LoadU(D(), from + (j * from_strides[0]) + (column * from_strides[1]));
    HWY_UNROLL(6)
    for (std::size_t row = 0; row < Rows; ++row) half[row][column] = combine(row, terms);
  }
  for (std::size_t row = 0; row < Rows; ++row) {
    HWY_UNROLL(6)
    for (std::size_t column = 0; column < Rows; ++column)
      hn::StoreU(combine(column, half[row]), D(),
                 to + (row * to_strides[0]) + (column * to_strides[1]));
  }
}

template <int Tile>
HWY_INLINE void transform_channels(bool inward, const float* from, Pair from_strides, float* to,
                                   Pair to_strides, std::int64_t channels) {
  static constexpr WinogradMatrices<Tile> kMatrices;
  for (std::int64_t c = 0; c < channels; c += kLanes) {
    inward ? transform(kMatrices.input, from + c, from_strides, to + c, to_strides)
           : transform(kMatrices.output, from + c, from_strides, to + c, to_strides);
  }
}

void target_transform(int tile, bool inward, const float* from, Pair from_strides, float* to,
                      Pair to_strides, std::int64_t channels) {
  tile == 2 ? transform_channels<2>(inward, from, from_strides, to, to_strides, channels)
            : transform_channels<4>(inward, from, from_strides, to, to_strides, channels);
}

/// Below this magnitude, no transform, product or sum overflows. An infinity or a NaN would spread
/// to outputs of its tile that do not depend on it.
constexpr float kMagnitudeLimit = 0x1p40F;

/// Whether every value is below `kMagnitudeLimit`, which NaN is not.
bool target_is_in_range(const float* values, std::int64_t count) {
  int out_of_range = 0;
  for (std::int64_t i = 0; i < count; ++i)
    out_of_range |= static_cast<int>(!(std::abs(values[i]) < kMagnitudeLimit));
  return out_of_range == 0;
}

}  // namespace
}  // namespace lt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lt::kernels {

HWY_EXPORT(target_transform);
HWY_EXPORT(target_is_in_range);

namespace {

/// Channels are padded to a multiple of this, which is whole vectors on any instruction set.
constexpr std::int64_t kChannelGrain = 16;
/// With fewer input or output channels, the transforms cost more than the smaller matmuls save.
constexpr std::int64_t kLeastChannels = 2 * kChannelGrain;
/// With fewer tiles than this, a product waits for its filters to come from memory.
constexpr std::int64_t kLeastTiles = 12;
/// Bands of tile rows are worked through one by one, each with about this many tiles at least.
constexpr std::int64_t kBandTiles = 48;
/// Transformed filters up to this size stay in a core's cache, so each thread can take whole bands
/// by itself. With larger ones, the threads share each band.
constexpr std::size_t kCachedFilterBytes = std::size_t{1} << 20;

std::int64_t tiles_of(const ChannelsLastConvolution& p, int tile) {
  return divide_up(p.axes[2].out_size, tile) * divide_up(p.axes[3].out_size, tile);
}

std::int64_t padded_filters(const Filters& filters) {
  return round_up(filters.outputs, std::max(microkernel(f32).panel_columns, kChannelGrain));
}

template <int Tile>
void transform_filter(const float* taps, std::int64_t row_stride, std::int64_t column_stride,
                      float* to, std::int64_t step) {
  static constexpr WinogradMatrices<Tile> kMatrices;
  for (const auto& down : kMatrices.filter) {
    std::array<double, 3> mixed{};
    for (int i = 0; i < 9; ++i)
      mixed[i % 3] += down[i / 3] * taps[(i / 3 * row_stride) + (i % 3 * column_stride)];
    for (const auto& across : kMatrices.filter) {
      *to = static_cast<float>((across[0] * mixed[0]) + (across[1] * mixed[1]) +
                               (across[2] * mixed[2]));
      to += step;
    }
  }
}

/// Computes some rows of tiles of one image: it transforms the input, multiplies, and transforms
/// the products back.
class Band {
 public:
  Band(const ChannelsLastConvolution& p, int tile, std::int64_t image, std::int64_t first_row,
       std::int64_t rows)
      : p_(p),
        tile_(tile),
        side_(tile + 2),
        image_(image),
        top_(first_row * tile),
        rows_(rows),
        across_(divide_up(p.axes[3].out_size, tile)),
        width_((across_ * tile) + 2),
        channels_(round_up(p.filters.inputs, kChannelGrain)),
        filters_(padded_filters(p.filters)),
        in_step_(padded_stride(side_ * side_ * channels_)),
        out_step_(padded_stride(side_ * side_ * filters_)),
        pixels_(((rows * tile) + 2) * width_ * std::max(channels_, filters_) * sizeof(float)),
        inputs_(rows * across_ * in_step_ * sizeof(float)),
        products_(rows * across_ * out_step_ * sizeof(float)) {}

  bool run(const PackedMatrix& filters, int threads) {
    std::atomic<bool> in_range{true};
    parallel_for((rows_ * tile_) + 2, threads, [&](std::int64_t y) {
      if (!read_line(y)) in_range = false;
    });
    if (!in_range) return false;
    parallel_for(rows_ * across_, threads, [&](std::int64_t t) {
      HWY_DYNAMIC_DISPATCH(target_transform)(
          tile_, true, corner(t, channels_), {width_ * channels_, channels_},
          inputs_.data<float>() + (t * in_step_), {side_ * channels_, channels_}, channels_);
    });
    parallel_for(side_ * side_, threads, [&](std::int64_t place) { multiply(filters, place); });
    parallel_for(rows_ * across_, threads, [&](std::int64_t t) {
      HWY_DYNAMIC_DISPATCH(target_transform)(
          tile_, false, products_.data<float>() + (t * out_step_), {side_ * filters_, filters_},
          corner(t, filters_), {width_ * filters_, filters_}, filters_);
    });
    parallel_for(std::min(rows_ * tile_, p_.axes[2].out_size - top_), threads,
                 [&](std::int64_t y) { write_line(y); });
    return true;
  }

 private:
  static std::int64_t padded_stride(std::int64_t floats) {
    return padded_row_bytes(floats * 4) / 4;
  }

  float* corner(std::int64_t t, std::int64_t depth) const {
    return pixels_.data<float>() + (((t / across_ * width_) + (t % across_)) * tile_ * depth);
  }

  bool read_line(std::int64_t y) const {
    float* line = pixels_.data<float>() + (y * width_ * channels_);
    const std::int64_t source = top_ + y - p_.axes[2].padding;
    const std::int64_t count = source >= 0 && source < p_.axes[2].in_size ? p_.axes[3].in_size : 0;
    std::fill_n(line, p_.axes[3].padding * channels_, 0.0F);
    std::fill(line + ((p_.axes[3].padding + count) * channels_), line + (width_ * channels_), 0.0F);
    if (count == 0) return true;
    const MatrixView pixels{p_.input, f32, p_.axes[3].input_stride, p_.channel_stride};
    copy_block(
        pixels.moved((image_ * p_.axes[0].input_stride) + (source * p_.axes[2].input_stride)),
        count, p_.filters.inputs,
        {line + (p_.axes[3].padding * channels_), f32, channels_, channels_});
    return HWY_DYNAMIC_DISPATCH(target_is_in_range)(line, width_ * channels_);
  }

  void multiply(const PackedMatrix& filters, std::int64_t place) const {
    const std::int64_t end = (place + 1) * filters_;
    multiply_tile({.kernel = filters.microkernel,
                   .m = rows_ * across_,
                   .n = side_ * side_ * filters_,
                   .k = p_.filters.inputs,
                   .a = {inputs_.data<float>() + (place * channels_), f32, in_step_, 1},
                   .b = {},
                   .packed_b = &filters,
                   .c = products_.data(),
                   .c_row_stride = out_step_},
                  {0, rows_ * across_, place * filters_, end},
                  place + 1 < side_ * side_ ? end : -1);
  }

  void write_line(std::int64_t y) const {
    const std::int64_t length = p_.axes[3].out_size;
    const std::int64_t outputs = p_.filters.outputs;
    float* out = p_.out + (((image_ * p_.axes[2].out_size) + top_ + y) * length * outputs);
    copy_block({pixels_.data<float>() + (y * width_ * filters_), f32, filters_, 1}, length, outputs,
               {out, f32, outputs, outputs});
  }

  const ChannelsLastConvolution& p_;
  int tile_;
  std::int64_t side_, image_, top_, rows_, across_;
  std::int64_t width_;  ///< In pixels, with the padding.
  std::int64_t channels_, filters_;
  std::int64_t in_step_, out_step_;  ///< From one tile to the next.
  Block pixels_;                     ///< Channels-last: first the input, and then the result.
  Block inputs_, products_;
};

}  // namespace

int winograd_tile(const ChannelsLastConvolution& p) {
  const auto suits = [](const ConvolutionAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.out_size >= 4;
  };
  const ConvolutionAxis& planes = p.axes[1];
  if (p.transposed || p.filters.groups != 1 ||
      std::min(p.filters.inputs, p.filters.outputs) < kLeastChannels || planes.in_size != 1 ||
      planes.kernel != 1 || planes.padding != 0 || !suits(p.axes[2]) || !suits(p.axes[3]))
    return 0;
  if (tiles_of(p, 4) >= kLeastTiles) return 4;
  return tiles_of(p, 2) >= kLeastTiles ? 2 : 0;
}

PackedMatrix winograd_filters(const Filters& f, const float* weight, int tile, int threads) {
  const Microkernel& kernel = microkernel(f32);
  const std::int64_t panel = kernel.panel_columns;
  const std::int64_t filters = padded_filters(f);
  const std::int64_t places = (tile + 2) * (tile + 2);
  const std::int64_t each = filters * f.inputs;
  PackedMatrix packed{Block(places * each * sizeof(float)), f32, panel, &kernel};

  parallel_for(filters / panel, threads, [&](std::int64_t task) {
    for (std::int64_t i = 0; i < f.inputs * panel; ++i) {
      const std::int64_t filter = (task * panel) + (i % panel);
      const bool real = filter < f.outputs;
      static constexpr float kZero = 0;
      const float* taps =
          real ? weight + (filter * f.output_stride) + (i / panel * f.input_stride) : &kZero;
      (tile == 2 ? transform_filter<2>
                 : transform_filter<4>)(taps, real ? f.tap_strides[1] : 0,
                                        real ? f.tap_strides[2] : 0,
                                        packed.panels.data<float>() + (task * panel * f.inputs) + i,
                                        each);
    }
  });
  if (!HWY_DYNAMIC_DISPATCH(target_is_in_range)(packed.panels.data<float>(), places * each))
    return {};
  return packed;
}

bool winograd(const ChannelsLastConvolution& p, int tile, const PackedMatrix& filters,
              int threads) {
  if (filters.microkernel == nullptr) return false;
  const std::int64_t rows = divide_up(p.axes[2].out_size, tile);
  const bool band_per_thread = filters.panels.size() <= kCachedFilterBytes &&
                               p.axes[0].out_size * tiles_of(p, tile) >= threads * kLeastTiles * 2;
  std::int64_t bands = std::max<std::int64_t>(
      tiles_of(p, tile) / (band_per_thread ? kBandTiles / 2 : 2 * kBandTiles), 1);
  bands =
      std::min(rows, band_per_thread && p.axes[0].out_size == 1 ? round_up(bands, threads) : bands);
  std::atomic<bool> done{true};
  parallel_for(p.axes[0].out_size * bands, band_per_thread ? threads : 1, [&](std::int64_t task) {
    const std::int64_t first = rows * (task % bands) / bands;
    const std::int64_t count = (rows * ((task % bands) + 1) / bands) - first;
    if (done &&
        !Band(p, tile, task / bands, first, count).run(filters, band_per_thread ? 1 : threads))
      done = false;
  });
  if (!done || !p.epilogue) return done;
  // An epilogue may overwrite what it reads, so it waits until no band can refuse its input.
  const std::int64_t length = p.axes[3].out_size;
  parallel_for(p.axes[0].out_size * p.axes[2].out_size, threads, [&](std::int64_t line) {
    p.epilogue({line * length, (line + 1) * length, 0, p.filters.outputs});
  });
  return true;
}

double winograd_working_bytes(double channels, double height, double width) {
  // The pixels, and up to four times as much in each transformed form.
  return 9 * (channels + 64) * (height + 6) * (width + 6) * sizeof(float);
}

}  // namespace lt::kernels
#endif
