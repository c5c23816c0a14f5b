// C++ has no keyword arguments, so a slip must not compile, and what compiles must mean what it
// says.

#include <array>
#include <cstdint>
#include <type_traits>

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;

static_assert(!std::is_convertible_v<bool, Axis> && !std::is_convertible_v<bool, Dims> &&
              !std::is_convertible_v<bool, Dim> && !std::is_convertible_v<bool, Real>);
static_assert(!std::is_assignable_v<Tensor, Tensor> && std::is_assignable_v<Tensor&, Tensor>);

/// Whether each of some operators takes a `T` for its flag.
template <class T>
constexpr std::array kTakenAsFlag{requires(Tensor x, T on){x.sum(0, on);
}  // namespace
, requires(Tensor x, T on) { scaled_dot_product_attention(x, x, x, {}, on); },
    requires(Tensor x, T on) { searchsorted(x, x, on); },
    requires(Tensor x, T on) { linalg::cholesky(x, on); }
};  // namespace lt::test
constexpr std::array kAll{true, true, true, true};
constexpr std::array kNone{false, false, false, false};
static_assert(kTakenAsFlag<bool> == kAll && kTakenAsFlag<std::vector<bool>::reference> == kAll);
static_assert(kTakenAsFlag<int> == kNone && kTakenAsFlag<double> == kNone &&
              kTakenAsFlag<const char*> == kNone);

template <class T>
constexpr bool kTakesBracedItems =
    requires(T x) { index(x, {{}, 1}); } || requires(T x) { index(x, {{0, 1}}); };
static_assert(!kTakesBracedItems<Tensor>);

TEST(Parameters, EmptyBracesAreTheDefault) {
  for (const Tensor& x :
       {zeros({2}, {}), ones({2}, {}), rand({2}, {}), randn({2}, {}, Generator(1))})
    EXPECT_EQ(x.dtype(), f32);
  EXPECT_EQ(randint(0, 9, {2}, {}).dtype(), i64);
  EXPECT_THAT(values(arange(3).clamp_(1, {})), ElementsAre(1, 1, 2));
  const Function twice = compile([](const Tensor& x) { return x * 2; }, {{i64, {2}}});
  EXPECT_THAT(values(twice({arange(2)}, {})[0]), ElementsAre(0, 2));
}

TEST(Parameters, AStrideIsNoneOneOrAList) {
  const Tensor image = ones({1, 6, 6});
  EXPECT_THAT(max_pool2d(image, 2, {}).sizes(), ElementsAre(1, 3, 3));
  EXPECT_THAT(max_pool2d(image, 2, 1).sizes(), ElementsAre(1, 5, 5));
  EXPECT_THAT(avg_pool2d(image, {2, 2}, {1, 2}).sizes(), ElementsAre(1, 5, 3));
}

TEST(Parameters, AnUnsignedNumberNeverTurnsNegative) {
  const Tensor x = ones({1, 2, 2});
  EXPECT_THAT(error_from(ErrorKind::bound, [&] { x.slice(1, 0, SIZE_MAX); }),
              testing::HasSubstr("18446744073709551615"));
  error_from(ErrorKind::bound, [&] { x + UINT64_MAX; });
  error_from(ErrorKind::bound, [&] { x.sum(SIZE_MAX); });
  error_from(ErrorKind::bound, [&] { max_pool2d(x, std::vector{SIZE_MAX}); });
  EXPECT_EQ(x.slice(1, 0, std::uint64_t{INT64_MAX}).size(1), 2);
}

}  // namespace
}  // namespace lt::test
