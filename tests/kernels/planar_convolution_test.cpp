#include "kernels/convolution/planar/convolution.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <span>
#include <vector>

namespace lt::kernels {
namespace {

using Pair = Convolution::Pair;
using Four = std::array<std::int64_t, 4>;

enum class Layout : std::uint8_t { dense, channels_last, gaps, repeated_columns };

struct Case {
  std::int64_t batch = 1, groups = 1, group_inputs = 1, group_outputs = 1;
  Pair size{}, kernel{3, 3}, stride{1, 1}, padding{0, 0}, dilation{1, 1};
  Layout input = Layout::dense, weight = Layout::dense;

  std::int64_t out_size(int axis) const {
    const std::int64_t room = size[axis] + 2 * padding[axis] - (kernel[axis] - 1) * dilation[axis];
    return room <= 0 ? 0 : (room - 1) / stride[axis] + 1;
  }
};

Four strides_for(const Four& n, Layout layout) {
  if (layout == Layout::channels_last) return {n[1] * n[2] * n[3], 1, n[1] * n[3], n[1]};
  if (layout == Layout::repeated_columns) return {n[1] * n[2], n[2], 1, 0};
  if (layout == Layout::dense) return {n[1] * n[2] * n[3], n[2] * n[3], n[3], 1};
  const std::int64_t row = 2 * n[3] + 1;
  return {n[1] * (n[2] + 1) * row, (n[2] + 1) * row, row, 2};
}

/// Memory of exactly the size that its strides reach, so that a sanitizer sees any overrun. What
/// lies between the elements is NaN.
template <class T>
struct Operand {
  Operand(const Four& sizes, Layout layout, int seed) : strides(strides_for(sizes, layout)) {
    if (std::ranges::count(sizes, 0) > 0) return;
    values.assign(offset(sizes[0] - 1, sizes[1] - 1, sizes[2] - 1, sizes[3] - 1) + 1, NAN);
    std::minstd_rand random(seed);
    for (std::int64_t line = 0; line < sizes[0] * sizes[1] * sizes[2]; ++line) {
      T* to = &values[offset(line / sizes[2] / sizes[1], line / sizes[2] % sizes[1],
                             line % sizes[2], 0)];
      for (std::int64_t x = 0; x < sizes[3]; ++x) to[x * strides[3]] = random() * 0x1p-30 - 1;
    }
  }

  std::int64_t offset(std::int64_t n, std::int64_t c, std::int64_t y, std::int64_t x) const {
    return n * strides[0] + c * strides[1] + y * strides[2] + x * strides[3];
  }

  Four strides;
  std::vector<T> values;
};

template <class T>
struct Trial {
  explicit Trial(const Case& sizes)
      : c(sizes),
        input({c.batch, c.groups * c.group_inputs, c.size[0], c.size[1]}, c.input, 1),
        weight({c.groups * c.group_outputs, c.group_inputs, c.kernel[0], c.kernel[1]}, c.weight,
               2) {}

  /// Runs the kernel into memory with guards on both sides.
  std::vector<T> result(int threads = 1) const {
    constexpr std::ptrdiff_t kGuard = 67;
    constexpr T kPattern = 12345;
    const DType dtype = sizeof(T) == 8 ? f64 : f32;
    const std::int64_t channels = c.groups * c.group_outputs;
    std::vector<T> guarded(c.batch * channels * c.out_size(0) * c.out_size(1) + 2 * kGuard,
                           kPattern);
    convolution({dtype, c.batch, c.groups * c.group_inputs, channels, c.groups, c.size,
                 Pair{c.out_size(0), c.out_size(1)}, c.kernel, c.stride, c.padding, c.dilation,
                 Strided{input.values.data(), dtype, input.strides},
                 Strided{weight.values.data(), dtype, weight.strides}, guarded.data() + kGuard},
                threads);
    EXPECT_EQ(std::count(guarded.begin(), guarded.begin() + kGuard, kPattern), kGuard);
    EXPECT_EQ(std::count(guarded.end() - kGuard, guarded.end(), kPattern), kGuard);
    return {guarded.begin() + kGuard, guarded.end() - kGuard};
  }

  struct Sum {
    double value = 0, magnitude = 0;
  };

  Sum definition(std::int64_t index) const {
    const std::int64_t line = index / c.out_size(1);
    const std::int64_t map = line / c.out_size(0);
    const std::int64_t filter = map % (c.groups * c.group_outputs);
    const std::int64_t image = map / (c.groups * c.group_outputs);
    const std::int64_t top = line % c.out_size(0) * c.stride[0] - c.padding[0];
    const std::int64_t left = index % c.out_size(1) * c.stride[1] - c.padding[1];
    const std::int64_t first_channel = filter / c.group_outputs * c.group_inputs;
    const std::int64_t input_step = input.strides[1];
    const std::int64_t weight_step = weight.strides[1];
    Sum sum;
    for (std::int64_t i = 0; i < c.kernel[0]; ++i) {
      for (std::int64_t j = 0; j < c.kernel[1]; ++j) {
        const std::int64_t y = top + i * c.dilation[0];
        const std::int64_t x = left + j * c.dilation[1];
        if (y < 0 || y >= c.size[0] || x < 0 || x >= c.size[1] || c.group_inputs == 0) continue;
        const T* from = &input.values[input.offset(image, first_channel, y, x)];
        const T* by = &weight.values[weight.offset(filter, 0, i, j)];
        for (std::int64_t channel = 0; channel < c.group_inputs; ++channel) {
          const double term = double{from[channel * input_step]} * by[channel * weight_step];
          sum.value += term;
          sum.magnitude += std::abs(term);
        }
      }
    }
    return sum;
  }

  /// Of a large result, compares an evenly spread sample.
  void check(const std::vector<T>& got) const {
    const std::int64_t step = got.size() > 20000 ? 37 : 1;
    for (std::int64_t i = 0; i < std::ssize(got); i += step) {
      const Sum sum = definition(i);
      const double tolerance = 8 * std::numeric_limits<T>::epsilon() * sum.magnitude;
      if (!(std::abs(got[i] - sum.value) <= tolerance)) {
        FAIL() << "element " << i << " is " << got[i] << ", not " << sum.value;
      }
    }
  }

  Case c;
  Operand<T> input, weight;
};

void check(const Case& c) {
  const Trial<float> floats(c);
  floats.check(floats.result());
  const Trial<double> doubles(c);
  doubles.check(doubles.result());
}

void check_all(const std::vector<Case>& cases) {
  for (std::size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(testing::Message() << "case " << i);
    check(cases[i]);
  }
}

Case random_case(int seed) {
  std::mt19937 random(seed);
  const auto up_to = [&](std::int64_t most) -> std::int64_t { return 1 + random() % most; };
  Case c{up_to(2), up_to(2), up_to(3), up_to(6), {up_to(6), up_to(40)}};
  for (const int axis : {0, 1}) {
    c.kernel[axis] = up_to(3);
    c.stride[axis] = up_to(3);
    c.padding[axis] = up_to(4) - 1;
    c.dilation[axis] = up_to(2);
  }
  c.input = static_cast<Layout>(random() % 4);
  c.weight = static_cast<Layout>(random() % 4);
  return c;
}

TEST(PlanarConvolution, MatchesItsDefinitionOnEveryInstructionSet) {
  int seed = 0;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    std::vector<Case> cases(60);
    for (Case& c : cases) c = random_case(++seed);
    check_all(cases);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(PlanarConvolution, BlocksOfDepthMayEndInsideAKernel) {
  check_all({{2, 1, 90, 7, {5, 5}, {3, 3}, {1, 1}, {1, 1}},
             {1, 1, 2, 3, {1, 520}, {1, 500}},
             {1, 2, 1, 1, {22, 23}, {21, 21}},
             {1,
              1,
              50,
              5,
              {3, 21},
              {3, 3},
              {1, 1},
              {1, 1},
              {1, 1},
              Layout::channels_last,
              Layout::channels_last}});
}

TEST(PlanarConvolution, TilesMaySpanImagesAndDivideFilters) {
  check_all({{70, 1, 3, 5, {3, 3}},
             {3, 2, 2, 5, {18, 19}, {3, 3}, {1, 1}, {1, 1}},
             {1, 1, 2, 1500, {4, 5}},
             {1, 1, 3, 8, {40, 70}, {7, 7}, {2, 2}, {3, 3}}});
}

TEST(PlanarConvolution, PointwiseInEveryLayout) {
  for (const Layout layout :
       {Layout::dense, Layout::channels_last, Layout::gaps, Layout::repeated_columns}) {
    check_all({{2, 2, 3, 5, {12, 11}, {1, 1}, {1, 1}, {0, 0}, {1, 1}, layout, layout},
               {1, 1, 9, 7, {1, 1}, {1, 1}, {1, 1}, {0, 0}, {1, 1}, layout, layout},
               {1, 1, 9, 7, {6, 1}, {1, 1}, {1, 1}, {0, 0}, {1, 1}, layout, layout},
               {5, 1, 9, 7, {2, 2}, {1, 1}, {1, 1}, {0, 0}, {1, 1}, layout, layout}});
  }
}

TEST(PlanarConvolution, DepthwiseOverSeveralTiles) {
  check_all({{1, 2, 1, 1, {70, 70}, {3, 3}, {1, 1}, {1, 1}},
             {1, 1, 1, 2, {11, 1100}, {3, 3}, {2, 2}, {1, 1}},
             {2, 3, 1, 1, {9, 9}, {5, 5}, {1, 1}, {6, 6}, {3, 3}}});
}

TEST(PlanarConvolution, HugeStepsNeedNoHugeMemory) {
  constexpr std::int64_t kFar = std::int64_t{1} << 30;
  check_all({{1, 2, 1, 1, {4, 4}, {3, 3}, {1, 1}, {kFar, kFar}, {kFar, kFar}},
             {1, 2, 1, 1, {4, 4}, {3, 3}, {kFar, kFar}, {kFar, kFar}}});
}

TEST(PlanarConvolution, EmptyOperands) {
  check_all({{0, 1, 2, 3, {5, 5}},
             {1, 1, 0, 3, {5, 5}},
             {1, 1, 2, 0, {5, 5}},
             {1, 1, 2, 3, {2, 5}},
             {2, 1, 2, 3, {0, 5}, {3, 3}, {1, 1}, {2, 2}},
             {2, 2, 1, 1, {5, 0}, {3, 3}, {1, 1}, {2, 2}}});
}

TEST(PlanarConvolution, ANaNReachesOnlyTheWindowsThatHoldIt) {
  for (const std::int64_t group_inputs : {1, 2}) {
    Trial<float> trial({2, 2, group_inputs, 1, {5, 5}, {3, 3}, {1, 1}, {1, 1}});
    trial.input.values[trial.input.offset(0, 0, 2, 4)] = NAN;
    EXPECT_EQ(std::ranges::count_if(trial.result(), [](float x) { return std::isnan(x); }), 6);
  }
}

TEST(PlanarConvolution, ThreadsDoNotChangeTheBits) {
  for (const Case& c :
       {Case{1, 1, 48, 200, {7, 7}, {3, 3}, {1, 1}, {1, 1}},
        Case{3, 2, 8, 24, {30, 30}, {3, 3}, {2, 1}, {1, 1}}, Case{1, 1, 64, 96, {20, 20}, {1, 1}},
        Case{2, 9, 1, 2, {70, 70}, {3, 3}, {1, 1}, {1, 1}}}) {
    const Trial<float> trial(c);
    const std::vector<float> alone = trial.result();
    trial.check(alone);
    for (const int threads : {2, 3, 16}) {
      const std::vector<float> shared = trial.result(threads);
      EXPECT_TRUE(
          std::ranges::equal(std::as_bytes(std::span(alone)), std::as_bytes(std::span(shared))))
          << threads << " threads";
    }
  }
}

}  // namespace
}  // namespace lt::kernels
