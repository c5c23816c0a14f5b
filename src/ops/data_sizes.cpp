#include "ops/data_sizes.h"

#include "ir/integer.h"
#include "ops/arguments.h"
#include "runtime/measure.h"

namespace lt::ops {

Dim measured(const Expr& size, std::int64_t least, const std::optional<Dim>& bound) {
  if (!bound && runtime::current_trace() != 0) {
    fail(ErrorKind::trace,
         "the result's size depends on the data alone, so lt::compile needs a bound on it: pass "
         "`bound`");
  }
  const Dim most = bound.value_or(ir::kHighest);
  constexpr std::string_view kWithin = "a size that comes from data must not exceed its bound";
  require({Relation::at_most, least, most.max(), kWithin, ErrorKind::bound},
          [&] { return "at least " + to_string(least) + " and a bound of " + to_string(most); });
  const Dim symbol = runtime::measure(size.reshaped({}).value(), {least, most.max()});
  require({Relation::at_most, symbol, most, kWithin, ErrorKind::bound});
  return symbol;
}

Expr true_positions(const Expr& mask) {
  const Dim count = runtime::count_of(mask.value());
  return Expr({Op::nonzero, {i64, {count}}}, {flat(mask)}).reshaped({count});
}

}  // namespace lt::ops
