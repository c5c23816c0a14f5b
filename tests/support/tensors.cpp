#include "support/tensors.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <span>

#include "ir/loop/constant.h"
#include "kernels/system/memory.h"

namespace lt::test {

Tensor random_tensor(Random& random, const Shape& shape, DType dtype) {
  const std::size_t width = size_of(dtype);
  std::vector<std::byte> bytes(ir::product(shape).value() * width);
  // A table keeps large tensors quick to make without optimisation.
  std::vector<std::int64_t> table(1021);
  for (std::int64_t& bits : table) {
    const double unit = (static_cast<double>(random() >> 11U) * 0x1p-52) - 1;
    const double scale = is_floating(dtype) ? 2 : 100;
    bits = ir::bits_of(dtype == boolean ? std::floor(unit) : unit * scale, dtype);
  }
  const std::int64_t* choices = table.data();
  std::uint64_t state = random();
  const std::byte* const end = bytes.data() + bytes.size();
  for (std::byte* next = bytes.data(); next != end; next += width) {
    state = (state * 6364136223846793005U) + 1442695040888963407U;
    std::memcpy(next, choices + ((state >> 33U) % 1021), width);
  }
  return from_bytes(bytes, dtype, shape);
}

std::vector<float> float_sweep(std::uint64_t step) {
  std::vector<float> sweep = {INFINITY, -INFINITY, NAN,    0.0F,   -0.0F,  1,
                              -1,       0x1p-149F, 88.72F, 88.73F, -103.9F};
  for (std::uint64_t bits = 1; bits <= UINT32_MAX; bits += step)
    sweep.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  return sweep;
}

testing::AssertionResult matches(const Tensor& got, const Tensor& want, double tolerance) {
  if (got.dtype() != want.dtype() || got.sizes() != want.sizes()) {
    return testing::AssertionFailure()
           << "got " << got.dtype() << got.shape() << " for " << want.dtype() << want.shape();
  }
  if (!is_floating(got.dtype())) {
    const auto a = got.to_vector<std::int64_t>();
    const auto b = want.to_vector<std::int64_t>();
    if (a == b) return testing::AssertionSuccess();
    const auto [x, y] = std::ranges::mismatch(a, b);
    return testing::AssertionFailure()
           << "element " << x - a.begin() << " is " << *x << ", not " << *y;
  }
  const std::vector<double> all_got = values(got);
  const std::vector<double> all_wanted = values(want);
  const double* a = all_got.data();
  const double* b = all_wanted.data();
  const std::size_t count = all_got.size();
  if (count == 0 || std::memcmp(a, b, count * sizeof(double)) == 0)
    return testing::AssertionSuccess();
  for (std::size_t i = 0; i < count; ++i) {
    const bool close = tolerance > 0 && std::isfinite(b[i]) &&
                       std::fabs(a[i] - b[i]) <= tolerance * (1 + std::fabs(b[i]));
    if (close || (a[i] == b[i] && std::signbit(a[i]) == std::signbit(b[i])) ||
        (std::isnan(a[i]) && std::isnan(b[i])))
      continue;
    return testing::AssertionFailure()
           << "element " << i << " of " << got.shape() << " is " << a[i] << ", not " << b[i];
  }
  return testing::AssertionSuccess();
}

std::string error_from(ErrorKind kind, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

std::int64_t counted(std::int64_t Metrics::* counter, const std::function<void()>& action) {
  const std::int64_t before = metrics().*counter;
  action();
  return metrics().*counter - before;
}

std::int64_t extra_bytes(const std::function<void()>& action) {
  // With the live bytes raised to the old peak, any allocation makes a new one.
  const kernels::Block ballast(metrics().peak_bytes - metrics().live_bytes);
  return counted(&Metrics::peak_bytes, action);
}

}  // namespace lt::test
