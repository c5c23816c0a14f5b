#include "record/measure.h"

#include <string>
#include <utility>

#include <algorithm>
#include "base/integer.h"
#include "ir/primitives/selection.h"
#include "record/evaluate.h"
#include "record/external.h"
#include "record/recorder.h"
#include "record/trace.h"

namespace lt::record {
namespace {

class Measurement final : public ir::SizeSource {
 public:
  explicit Measurement(ValueRef node) : node_(std::move(node)) {}

  const ValueRef& node() const { return node_; }

  std::optional<std::int64_t> known() const override {
    return node_->state() == Value::State::ready ? std::optional(node_->measured()) : std::nullopt;
  }

  std::int64_t evaluate() const override {
    if (!known()) record::evaluate({node_});
    return node_->measured();
  }

 private:
  ValueRef node_;
};

/// The node's own symbol has no source, or the two would keep each other alive.
Dim symbol_of(const ValueRef& node) {
  if (node->trace() != kLazy) return node->operation().defined_symbol();
  ir::Factor symbol = *ir::as_factor(node->operation().defined_symbol());
  symbol.source = std::make_shared<const Measurement>(node);
  return ir::to_dim(std::move(symbol));
}

ValueRef record_measure(ValueRef size, ir::Range range) {
  finish_external_reads(size);
  std::size_t earlier = 0;
  if (const Trace* trace = context().trace) {
    earlier = std::ranges::count(trace->log.must_run, ir::Op(prim::measure),
                                 [](const ValueRef& node) { return node->operation().op; });
  }
  return record_node({prim::measure, ir::Measure{ir::new_symbol(range, measure_name(earlier))}},
                     {std::move(size)});
}

}  // namespace

Dim measure(ValueRef size, ir::Range range) {
  return symbol_of(record_measure(std::move(size), range));
}

Dim abbreviate(Trace& trace, const Dim& size) {
  for (const auto& [expression, symbol] : trace.abbreviations) {
    if (ir::hash(expression) == ir::hash(size) && ir::same(expression, size)) return symbol;
  }
  require({ir::SizeCheck::Relation::at_most, 0, size, "sizes must not be negative"});
  const Dim symbol = ir::new_symbol({std::max<std::int64_t>(size.min(), 0), size.max()},
                                    "size" + std::to_string(trace.abbreviations.size() + 1));
  record_node({prim::define, ir::Define{symbol, size}}, {});
  return trace.abbreviations.emplace_back(size, symbol).second;
}

std::int64_t bound_from(const Dim& most) {
  const ir::Factor* factor = ir::as_factor(most);
  if (most.is_constant() || context().is_tracing() || (factor != nullptr && factor->is_symbol()))
    return most.max();
  const Dim now = ir::with_known(most);
  if (!now.is_constant()) return most.max();
  // The bound is part of a plan's key. In a loop that drops or appends elements and then filters
  // them, the tightest one would differ on each turn, so it is rounded up to a power of 16.
  std::int64_t bound = 16 * 16;
  while (bound < now.value()) bound = saturating_multiply(bound, 16);
  return bound;
}

Dim count_of(const ValueRef& mask) {
  for (const ValueRef& node : mask->derived()) {
    if (is_visible(node->trace())) return symbol_of(node);
  }
  const ValueRef node = record_measure(record_node(prim::count, {mask}),
                                       {0, bound_from(ir::product(mask->type().shape))});
  mask->note_derived(node);
  return symbol_of(node);
}

void for_each_pending_measure(const Dim& size, const std::function<void(const ValueRef&)>& visit) {
  ir::any_factor(size, [&](const ir::Factor& factor) {
    if (factor.source && !factor.source->known())
      visit(static_cast<const Measurement&>(*factor.source).node());
    return false;
  });
}

void check_measured(const Site& site, std::int64_t size, ir::Range range) {
  if (size >= range.min && size <= range.max) return;
  site.fail(ErrorKind::bound, "a size that comes from data must be from " +
                                  std::to_string(range.min) + " to " + std::to_string(range.max) +
                                  ", but got " + std::to_string(size));
}

}  // namespace lt::record
