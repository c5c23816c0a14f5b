#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "kernels/convolution/channels_last/convolution.h"
#include "support/instruction_sets.h"
#include "support/tensors.h"

namespace lt::kernels {
namespace {

using test::between;

enum class Layout : std::uint8_t {
  channels_last,
  planar,
  gaps,
  repeated_channels,
  repeated_columns
};

struct Case {
  std::int64_t groups = 1, inputs = 1, outputs = 1;
  std::array<ConvolutionAxis, 4> axes{};  ///< The trial fills in `out_size` and `input_stride`.
  bool transposed = false;
  Layout layout = Layout::channels_last;
};

Case square(std::int64_t groups, std::int64_t inputs, std::int64_t outputs, std::int64_t size,
            std::int64_t kernel, std::int64_t stride = 1) {
  const ConvolutionAxis axis{
      .in_size = size, .kernel = kernel, .stride = stride, .padding = kernel / 2};
  return {groups, inputs, outputs, {ConvolutionAxis{}, ConvolutionAxis{}, axis, axis}};
}

std::vector<float> random_floats(std::int64_t count, int seed) {
  std::minstd_rand random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>((random() * 0x1p-30) - 1);
  return values;
}

/// The operands take exactly the memory that their strides reach, so a sanitizer sees any overrun.
class Trial {
 public:
  explicit Trial(const Case& c)
      : p_{.filters = filters_for(c), .axes = c.axes, .transposed = c.transposed} {
    const std::int64_t channels = c.groups * c.inputs;
    std::int64_t stride = c.layout == Layout::gaps ? channels + 3 : channels;
    if (c.layout == Layout::planar) stride = 1;
    std::int64_t last = 0;
    for (int i = 4; i-- > 0; stride *= p_.axes[i].in_size) {
      ConvolutionAxis& axis = p_.axes[i];
      const std::int64_t reach = (axis.kernel - 1) * axis.dilation;
      const std::int64_t room = axis.in_size + (2 * axis.padding) - reach;
      axis.out_size = std::max<std::int64_t>(
          0, c.transposed ? ((axis.in_size - 1) * axis.stride) + reach + 1 - (2 * axis.padding)
                          : (room + axis.stride - 1) / axis.stride);
      axis.input_stride = i == 3 && c.layout == Layout::repeated_columns ? 0 : stride;
      last += (axis.in_size - 1) * axis.input_stride;
      pixels_ *= axis.out_size;
    }
    if (c.layout == Layout::planar) p_.channel_stride = stride;
    if (c.layout == Layout::repeated_channels) p_.channel_stride = 0;
    input_ = random_floats(last + ((channels - 1) * p_.channel_stride) + 1, 1);
    weight_ = random_floats(c.groups * p_.filters.group_stride, 2);
  }

  std::int64_t channels() const { return p_.filters.groups * p_.filters.outputs; }
  std::vector<float>& input() { return input_; }

  std::vector<float> result(int threads = 1, Epilogue epilogue = {}) const {
    constexpr std::ptrdiff_t kGuard = 67;
    constexpr float kPattern = 12345;
    std::vector<float> guarded((pixels_ * channels()) + (2 * kGuard), kPattern);
    ChannelsLastConvolution p = p_;
    p.input = input_.data();
    p.out = guarded.data() + kGuard;
    p.epilogue = epilogue;
    const PackedMatrix packed = pack_filters(p.filters, weight_.data(), threads);
    convolve(p, packed, threads);
    EXPECT_EQ(std::count(guarded.begin(), guarded.begin() + kGuard, kPattern), kGuard);
    EXPECT_EQ(std::count(guarded.end() - kGuard, guarded.end(), kPattern), kGuard);
    std::vector<float> unpacked(weight_.size());
    unpack_filters(p.filters, packed, unpacked.data());
    EXPECT_TRUE(unpacked == weight_);
    return {guarded.begin() + kGuard, guarded.end() - kGuard};
  }

  /// Of a large result, compares an evenly spread sample.
  void check(const std::vector<float>& got) const {
    for (std::int64_t i = 0; i < std::ssize(got); i += got.size() > 20000 ? 37 : 1) {
      const Sum sum = definition(i / channels(), i % channels());
      if (!(std::abs(got[i] - sum.value) <=
            8 * std::numeric_limits<float>::epsilon() * sum.magnitude))
        FAIL() << "element " << i << " is " << got[i] << ", not " << sum.value;
    }
  }

 private:
  struct Sum {
    double value = 0, magnitude = 0;
  };

  /// In PyTorch's order.
  static Filters filters_for(const Case& c) {
    const std::array<std::int64_t, 6> sizes{c.groups,         c.outputs,        c.inputs,
                                            c.axes[1].kernel, c.axes[2].kernel, c.axes[3].kernel};
    std::array<std::int64_t, 6> strides{0, 0, 0, 0, 0, 1};
    for (int i = 5; i > 0; --i) strides[i - 1] = strides[i] * sizes[i];
    return {sizes, strides};
  }

  /// Nothing for padding, and for the zeros between the inputs of a transposed convolution.
  std::optional<std::int64_t> input_offset(std::int64_t pixel, std::int64_t tap) const {
    std::int64_t offset = 0;
    for (int i = 4; i-- > 0; pixel /= p_.axes[i].out_size, tap /= p_.axes[i].kernel) {
      const ConvolutionAxis& axis = p_.axes[i];
      const std::int64_t shift = (tap % axis.kernel * axis.dilation) - axis.padding;
      const std::int64_t output = pixel % axis.out_size;
      if (p_.transposed && (output - shift) % axis.stride != 0) return {};
      const std::int64_t at =
          p_.transposed ? (output - shift) / axis.stride : (output * axis.stride) + shift;
      if (at < 0 || at >= axis.in_size) return {};
      offset += at * axis.input_stride;
    }
    return offset;
  }

  Sum definition(std::int64_t pixel, std::int64_t filter) const {
    const Filters& f = p_.filters;
    Sum sum;
    for (std::int64_t tap = 0; tap < f.taps(); ++tap) {
      const std::optional<std::int64_t> offset = input_offset(pixel, tap);
      for (std::int64_t i = 0; offset && i < f.inputs; ++i) {
        const std::int64_t channel = (filter / f.outputs * f.inputs) + i;
        const double term = double{input_[*offset + (channel * p_.channel_stride)]} *
                            weight_[(filter * f.output_stride) + (i * f.input_stride) + tap];
        sum.value += term;
        sum.magnitude += std::abs(term);
      }
    }
    return sum;
  }

  ChannelsLastConvolution p_;
  std::int64_t pixels_ = 1;
  std::vector<float> input_, weight_;
};

void check_all(const std::vector<Case>& cases) {
  for (std::size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(testing::Message() << "case " << i);
    const Trial trial(cases[i]);
    trial.check(trial.result());
  }
}

Case random_case(test::Random& random) {
  Case c{between(random, 1, 3), between(random, 1, 5), between(random, 1, 70)};
  if (between(random, 0, 2) == 0) {  // Groups that share a vector, depthwise ones among them.
    c.inputs = c.outputs = std::max<std::int64_t>(1, 1 << between(random, 0, 4) >> 1);
    c.groups = between(random, 2, 80 / c.inputs);
  }
  c.axes[0].in_size = between(random, 1, 2);
  for (std::int64_t i = between(random, 1, 3); i < 4; ++i) {
    c.axes[i] = {.in_size = between(random, 1, i == 3 ? 23 : 4),
                 .kernel = between(random, 1, i == 3 ? 7 : 3),
                 .stride = between(random, 0, 1) == 0 ? 1 : between(random, 2, 3),
                 .padding = between(random, 0, 3),
                 .dilation = between(random, 0, 3) == 0 ? 2 : 1};
  }
  c.transposed = between(random, 0, 3) == 0;
  if (between(random, 0, 1) == 0) c.layout = static_cast<Layout>(between(random, 1, 4));
  return c;
}

TEST(ChannelsLastConvolution, MatchesItsDefinitionOnEveryInstructionSet) {
  test::Random random(1);
  test::for_each_instruction_set([&] {
    std::vector<Case> cases(150);
    for (Case& c : cases) c = random_case(random);
    check_all(cases);
  });
}

TEST(ChannelsLastConvolution, BlocksOfDepthMayEndInsideATap) {
  check_all({square(1, 90, 7, 5, 3), square(1, 700, 20, 3, 1), square(2, 2, 3, 22, 21)});
}

TEST(ChannelsLastConvolution, DepthwiseOfEveryUsualKernel) {
  test::for_each_instruction_set([] {
    for (const std::int64_t kernel : {3, 5, 7})
      check_all({square(40, 1, 1, 19, kernel), square(19, 1, 1, 30, kernel, 2),
                 square(16, 1, 1, 7, kernel)});
  });
}

TEST(ChannelsLastConvolution, HugeStepsNeedNoHugeMemory) {
  Case c = square(2, 1, 1, 4, 3);
  c.axes[2].padding = c.axes[2].dilation = c.axes[3].padding = c.axes[3].stride = 1 << 30;
  check_all({c});
}

TEST(ChannelsLastConvolution, ANaNReachesOnlyTheWindowsThatHoldIt) {
  for (const std::int64_t inputs : {1, 2, 3}) {
    Trial trial(square(4, inputs, inputs, 5, 3));
    trial.input()[14 * 4 * inputs] = NAN;  // In the middle of the right edge.
    EXPECT_EQ(std::ranges::count_if(trial.result(), [](float x) { return std::isnan(x); }),
              6 * inputs);
  }
}

TEST(ChannelsLastConvolution, ThreadsChangeNoBitAndTheEpilogueSeesEachResultOnce) {
  Case transposed = square(1, 32, 24, 30, 4, 2);
  transposed.transposed = true;
  for (const Case& c : {square(1, 48, 200, 7, 3), square(2, 8, 24, 60, 3, 2),
                        square(1, 64, 96, 40, 1), square(72, 1, 1, 56, 5), transposed}) {
    const Trial trial(c);
    const std::vector<float> alone = trial.result();
    trial.check(alone);
    for (const int threads : {2, 3, 16}) {
      std::vector<std::atomic<int>> visits(alone.size());
      const auto count = [&](const Tile& tile) {
        for (std::int64_t row = tile.row_begin; row < tile.row_end; ++row) {
          for (std::int64_t i = tile.column_begin; i < tile.column_end; ++i)
            ++visits[(row * trial.channels()) + i];
        }
      };
      EXPECT_TRUE(trial.result(threads, count) == alone) << threads << " threads";
      EXPECT_TRUE(std::ranges::all_of(visits, [](int times) { return times == 1; }));
    }
  }
}

}  // namespace
}  // namespace lt::kernels
