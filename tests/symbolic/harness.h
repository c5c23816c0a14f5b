#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "symbolic/case.h"

namespace lt::test::symbolic {

/// Where a symbol comes from.
enum class Origin : std::uint8_t { declared, count, mask };

/// One way to make a case's sizes symbolic.
struct Mode {
  const char* name;
  bool compiled;
  Origin origin;
  std::int64_t bound = kBound;
};

inline constexpr std::array kCompiledModes = {
    Mode{"compiled, Dim::up_to", true, Origin::declared},
    Mode{"compiled, Dim::up_to(2^40)", true, Origin::declared, std::int64_t{1} << 40U},
    Mode{"compiled, Dim::any", true, Origin::declared, INT64_MAX},
    Mode{"compiled, Dim::from", true, Origin::count}, Mode{"compiled, mask", true, Origin::mask}};
inline constexpr std::array kLazyModes = {
    Mode{"lazy, Dim::from", false, Origin::count},
    Mode{"lazy, Dim::from(INT64_MAX)", false, Origin::count, INT64_MAX},
    Mode{"lazy, mask", false, Origin::mask}};

/// What a compiled mode calls. Declared symbols are named `rows` and `columns`.
Function compile_case(const Case& test, const Mode& mode, const Generator& generator);

/// With each size at 0, 1, one below the bound and the bound, and on poisoned memory, the results
/// and the inputs afterwards must be those of `reference` on fixed sizes, or both must throw.
void expect_like_fixed_sizes(const Case& test, std::span<const Mode> modes,
                             const Expression& reference);
inline void expect_like_fixed_sizes(const Case& test, std::span<const Mode> modes) {
  expect_like_fixed_sizes(test, modes, test.expression);
}

}  // namespace lt::test::symbolic
