#include "ops/data_sizes.h"

#include "base/integer.h"
#include "ir/primitives/selection.h"
#include "ops/arguments.h"
#include "record/measure.h"

namespace lt::ops {

Dim measured(const Expr& size, std::int64_t least, const std::optional<Dim>& bound) {
  const record::Trace* trace = record::context().trace;
  if (!bound && trace != nullptr && trace->is_for_function()) {
    fail(ErrorKind::trace,
         "the result's size depends on the data alone, so lt::compile needs a bound on it: pass "
         "`bound`");
  }
  const Dim most = bound.value_or(kHighest);
  constexpr std::string_view kWithin = "a size that comes from data must not exceed its bound";
  require({Relation::at_most, least, most.max(), kWithin, ErrorKind::bound},
          [&] { return "at least " + to_string(least) + " and a bound of " + to_string(most); });
  const Dim symbol = record::measure(value_of(size.reshaped({})), {least, most.max()});
  require({Relation::at_most, symbol, most, kWithin, ErrorKind::bound});
  return symbol;
}

Expr true_positions(const Expr& mask) {
  const Dim count = record::count_of(value_of(mask));
  return Expr({prim::nonzero, ir::Nonzero{count}}, {flat(mask)}).reshaped({count});
}

}  // namespace lt::ops
