#include "runtime/measure.h"

#include <string>
#include <utility>

#include "runtime/evaluate.h"
#include "runtime/external.h"
#include "runtime/trace.h"

namespace lt::runtime {
namespace {

class Measurement final : public ir::SizeSource {
 public:
  explicit Measurement(ValueRef node) : node_(std::move(node)) {}

  const ValueRef& node() const { return node_; }

  std::optional<std::int64_t> known() const override {
    return node_->state() == Value::State::ready ? std::optional(node_->measured()) : std::nullopt;
  }

  std::int64_t evaluate() const override {
    if (!known()) runtime::evaluate({node_});
    return node_->measured();
  }

 private:
  ValueRef node_;
};

/// The node's own symbol has no source, or the two would keep each other alive.
Dim symbol_of(const ValueRef& node) {
  if (current_trace() != 0) return node->operation().value;
  ir::Factor symbol = *ir::as_factor(node->operation().value);
  symbol.source = std::make_shared<const Measurement>(node);
  return ir::to_dim(std::move(symbol));
}

ValueRef record_measure(ValueRef size, ir::Range range) {
  finish_external_reads(size);
  Trace* trace = innermost_trace();
  const std::string name = measure_name(trace != nullptr ? trace->measures.size() : 0);
  auto node =
      std::make_shared<Value>(ir::Operation{.op = ir::Op::measure,
                                            .value = Dim::between(range.min, range.max, name),
                                            .option = static_cast<std::int64_t>(current_trace())},
                              std::vector{std::move(size)});
  if (trace != nullptr) trace->measures.push_back(node);
  return node;
}

}  // namespace

Dim measure(ValueRef size, ir::Range range) {
  return symbol_of(record_measure(std::move(size), range));
}

Dim count_of(const ValueRef& mask) {
  for (const ValueRef& node : mask->derived()) {
    if (std::cmp_equal(node->operation().option, current_trace())) return symbol_of(node);
  }
  const ValueRef node =
      record_measure(std::make_shared<Value>(ir::Operation{ir::Op::count}, std::vector{mask}),
                     {0, ir::product(mask->type().shape).max()});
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

}  // namespace lt::runtime
