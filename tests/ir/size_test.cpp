#include "ir/size/size.h"

#include "base/integer.h"
#include "ir/size/layout.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::HasSubstr;

/// An expression, and what plain arithmetic makes of it at one point.
struct Sample {
  Dim size;
  std::int64_t value;
};

Sample combined(Random& random, const Sample& a, const Sample& b) {
  switch (between(random, 0, b.size.min() > 0 ? 7 : 4)) {
    case 0: return {a.size + b.size, a.value + b.value};
    case 1: return {a.size - b.size, a.value - b.value};
    case 2: return {a.size * b.size, a.value * b.value};
    case 3: return {min(a.size, b.size), std::min(a.value, b.value)};
    case 4: return {max(a.size, b.size), std::max(a.value, b.value)};
    case 5: return {a.size % b.size, floor_remainder(a.value, b.value)};
    default: return {a.size / b.size, floor_divide(a.value, b.value)};
  }
}

TEST(Size, SimplificationBoundsAndProofsAreSound) {
  Random random(1);
  for (int round = 0; round < 4000; ++round) {
    std::vector<std::int64_t> slots;
    std::vector<Sample> pool;
    for (int i = 0; i < 3; ++i) {
      const std::int64_t least = between(random, 0, 2);
      const std::int64_t most = least + between(random, 1, 6);
      pool.push_back(
          {ir::slot_symbol(i, {least, most}), slots.emplace_back(between(random, least, most))});
      const std::int64_t constant = between(random, -2, 8);
      pool.push_back({constant, constant});
    }
    for (int step = 0; step < 6; ++step) {
      const Sample a = pool[pool.size() - 1 - (random() % 3)];
      const Sample b = pool[random() % 7 % pool.size()];
      const Sample& c = pool.emplace_back(combined(random, a, b));
      ASSERT_EQ(ir::evaluate(c.size, slots), c.value)
          << c.size << " from " << a.size << " and " << b.size;
      ASSERT_TRUE(c.size.min() <= c.value && c.value <= c.size.max()) << c.size;
      ASSERT_TRUE(!ir::provably_le(b.size, c.size) || b.value <= c.value)
          << b.size << " and " << c.size;
      ASSERT_TRUE(!ir::provably_le(c.size, a.size) || c.value <= a.value)
          << c.size << " and " << a.size;
    }
  }
}

TEST(Size, EqualByAlgebraIsEqual) {
  const Dim n = Dim::up_to(10, "n");
  const Dim m = Dim::between(1, 4, "m");
  EXPECT_EQ((n + 1) * (n - 1), n * n - 1);
  EXPECT_EQ(n * m * 6 / (m * 2), n * 3);
  EXPECT_EQ((n + 1) * m / (n + 1), m);
  EXPECT_EQ(min(n, 20), n);
  EXPECT_TRUE(n < 11);
}

TEST(Size, PrintsWithItsBound) {
  const Dim n = Dim::up_to(10, "n");
  EXPECT_EQ(to_string(Shape{n, 2, n * 2 + 1}), "[n<=10, 2, (2*n + 1)<=21]");
}

TEST(Size, NeverGuesses) {
  const Dim n = Dim::up_to(10, "n");
  EXPECT_THAT(error_from(ErrorKind::trace, [&] { static_cast<void>(n == 5); }), HasSubstr("n<=10"));
  EXPECT_THAT(error_from(ErrorKind::trace, [&] { n.value(); }), HasSubstr("size_test.cpp:"));
  EXPECT_THAT(error_from(ErrorKind::bound, [] { Dim::between(3, 2); }), HasSubstr("3 and 2"));
  EXPECT_THAT(error_from(ErrorKind::bound, [] { Dim(kHighest) + 1; }), HasSubstr("64 bits"));
}

TEST(Layout, ComposesOverSymbolicSizesWithoutDividing) {
  const Dim batch = Dim::up_to(8, "batch");
  const Dim tokens = Dim::up_to(99, "tokens") + 1;
  const ir::Layout heads_first = transposed(ir::row_major({batch, tokens, 12, 32}), 1, 2);
  const ir::Layout back = transposed(ir::row_major(heads_first.sizes), 1, 2);
  const ir::Layout both = compose(back, heads_first).value_or(ir::Layout{});
  EXPECT_TRUE(is_identity(both, batch * tokens * 384)) << Shape(both.strides);
}

/// A permuted and sliced view of row-major storage of these sizes.
ir::Layout random_view(Random& random, const Shape& sizes) {
  ir::Layout layout = ir::row_major(sizes);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::int64_t start = between(random, 0, std::min<std::int64_t>(sizes[i].min() - 1, 2));
    const std::int64_t step = between(random, 1, 2);
    layout.offset = layout.offset + (layout.strides[i] * start);
    layout.sizes[i] = (sizes[i] - start + step - 1) / step;
    layout.strides[i] = layout.strides[i] * step;
  }
  return transposed(layout, between(random, 0, 2), between(random, 0, 2));
}

TEST(Layout, CompositionsAndProofsAboutPositionsAreSound) {
  Random random(2);
  int composed = 0;
  for (int round = 0; round < 300; ++round) {
    Shape sizes;
    std::vector<std::int64_t> slots;
    for (int i = 0; i < 3; ++i) {
      slots.push_back(between(random, 3, 6));
      sizes.push_back(between(random, 0, 2) == 0 ? slots.back() : ir::slot_symbol(i, {3, 900}));
    }
    const ir::Layout inner = random_view(random, sizes);
    Shape seen = inner.sizes;
    if (round % 3 == 0) std::swap(seen[0], seen[2]);  // A reshape that mixes the dimensions.
    const ir::Layout outer = random_view(random, seen);
    const std::optional<ir::Layout> both = compose(outer, inner);
    composed += both ? 1 : 0;
    const std::vector<Dim> axes = ir::axes_over(outer.sizes);
    const Dim place = locate(inner, position(outer, axes));
    const Dim limit = ir::product(sizes) - between(random, 1, 60);
    const bool is_below = ir::provably_le(place, limit);
    const auto at_slots = [&](ir::Layout layout) {
      for_each_size(layout, [&](Dim& size) { size = ir::evaluate(size, slots); });
      return layout;
    };
    const ir::Layout fixed_inner = at_slots(inner);
    const ir::Layout fixed_outer = at_slots(outer);
    for (std::int64_t i = 0; i < ir::product(fixed_outer.sizes).value(); ++i) {
      const std::int64_t want = locate(fixed_inner, locate(fixed_outer, i)).value();
      ASSERT_TRUE(!both || locate(at_slots(*both), i).value() == want) << place;
      ASSERT_TRUE(!is_below || want <= ir::evaluate(limit, slots)) << place << " and " << limit;
    }
  }
  EXPECT_GE(composed, 200);
}

}  // namespace
}  // namespace lt::test
