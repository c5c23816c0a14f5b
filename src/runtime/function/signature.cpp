#include "runtime/function/signature.h"

#include <algorithm>
#include <string>
#include <utility>

#include "record/view.h"

namespace lt::runtime {

using Relation = ir::SizeCheck::Relation;

Signature::Signature(const std::vector<Spec>& specs) : specs_(specs), declared_(specs) {
  // A size such as n + m settles m once another has settled n.
  for (bool progress = true; progress;) {
    progress = false;
    for (std::size_t i = 0; i < specs.size(); ++i) {
      for (std::size_t axis = 0; axis < specs[i].shape.size(); ++axis) {
        progress = add_source(specs[i].shape[axis], i, axis) || progress;
      }
    }
  }
  for (Spec& spec : specs_) {
    for (Dim& size : spec.shape) size = in_slots(size);
  }
}

std::string Signature::name_of(std::size_t argument) const {
  const std::string& name = specs_[argument].name;
  return "argument " + std::to_string(argument) + (name.empty() ? "" : " (" + name + ")");
}

void Signature::add_symbol(const Dim& symbol) { add(*ir::as_factor(symbol), 0, 0, 1, 0); }

void Signature::add(const ir::Factor& symbol, std::size_t argument, std::size_t axis,
                    std::int64_t factor, Dim offset) {
  const Dim slot = ir::slot_symbol(slot_count(), symbol.range, symbol.name);
  slots_.emplace(symbol.id, slot);
  sources_.push_back({symbol.range, slot, argument, axis, factor, std::move(offset)});
}

bool Signature::is_unbound(const ir::Factor& factor) const {
  return factor.is_symbol() && !slots_.contains(factor.id);
}

bool Signature::add_source(const Dim& size, std::size_t argument, std::size_t axis) {
  const auto unbound = [&](const ir::Factor& factor) { return is_unbound(factor); };
  for (const ir::Term& term : ir::Polynomial::terms_of(size)) {
    if (term.factors.size() != 1 || !is_unbound(*term.factors[0])) continue;
    const Dim offset = size - ir::to_dim(term);
    if (ir::any_factor(offset, unbound)) return false;
    add(*term.factors[0], argument, axis, term.coefficient, in_slots(offset));
    return true;
  }
  return false;
}

Dim Signature::in_slots(const Dim& size) const {
  return ir::substitute(size, [&](const ir::Factor& factor) -> std::optional<Dim> {
    if (factor.kind != ir::Factor::Kind::declared) return std::nullopt;
    if (factor.source) return factor.source->evaluate();  // Frozen, like the tensor that has it.
    if (is_unbound(factor)) {
      record::fail(ErrorKind::trace,
                   "the size " + factor.name +
                       " cannot be worked out from the arguments: some spec must have "
                       "it, alone or times and plus numbers");
    }
    return slots_.at(factor.id);
  });
}

void Signature::fail_argument(ErrorKind kind, std::size_t i, const Tensor& got,
                              const std::string& remark) const {
  record::fail(kind, name_of(i) + " must be " +
                         to_string(ir::TensorType{specs_[i].dtype, specs_[i].shape}) + remark +
                         ", but got " + record::describe(got));
}

void Signature::check_types(std::span<const Tensor> arguments) const {
  if (arguments.size() != specs_.size()) {
    record::fail(ErrorKind::argument, "the function takes " + std::to_string(specs_.size()) +
                                          " arguments, but got " +
                                          std::to_string(arguments.size()));
  }
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    const record::View& view = record::View::of(arguments[i]);
    if (view.dtype != specs_[i].dtype) fail_argument(ErrorKind::type, i, arguments[i]);
    if (view.layout.sizes.size() != specs_[i].shape.size())
      fail_argument(ErrorKind::shape, i, arguments[i]);
  }
}

std::vector<std::int64_t> Signature::bind(std::span<const Tensor> arguments) const {
  check_types(arguments);
  const auto size_at = [&](std::size_t argument, std::size_t axis) {
    const Dim size = ir::settled(record::View::of(arguments[argument]).layout.sizes[axis]);
    if (!size.is_constant()) record::fail_untraced(size);
    return size.value();
  };
  std::vector<std::int64_t> slots;
  for (const Source& source : sources_) {
    const std::int64_t value =
        (size_at(source.argument, source.axis) - ir::evaluate(source.offset, slots)) /
        source.factor;
    if (value < source.range.min || value > source.range.max) {
      fail_argument(ErrorKind::bound, source.argument, arguments[source.argument],
                    " with " + ir::formula(source.slot) + " from " +
                        std::to_string(source.range.min) + " to " +
                        std::to_string(source.range.max));
    }
    slots.push_back(value);
  }
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    for (std::size_t axis = 0; axis < specs_[i].shape.size(); ++axis) {
      const Dim& size = specs_[i].shape[axis];
      const std::int64_t expected = ir::evaluate(size, slots);
      if (expected == size_at(i, axis)) continue;
      fail_argument(ErrorKind::shape, i, arguments[i],
                    size.is_constant()
                        ? ""
                        : " with " + ir::formula(size) + " = " + std::to_string(expected));
    }
  }
  return slots;
}

std::vector<Dim> Signature::bind_symbolic(std::span<const Tensor> arguments) const {
  check_types(arguments);
  std::vector<Dim> slots;
  for (const Source& source : sources_) {
    const Dim& size = record::View::of(arguments[source.argument]).layout.sizes[source.axis];
    const Dim value = (size - ir::with_slots(source.offset, slots)) / source.factor;
    record::require({Relation::at_most, source.range.min, value,
                     "a size must reach its least value", ErrorKind::bound});
    record::require({Relation::at_most, value, source.range.max, "a size must not exceed its bound",
                     ErrorKind::bound});
    slots.push_back(value);
  }
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    for (std::size_t axis = 0; axis < specs_[i].shape.size(); ++axis) {
      record::require({Relation::equal, record::View::of(arguments[i]).layout.sizes[axis],
                       ir::with_slots(specs_[i].shape[axis], slots),
                       "an argument's size must match its spec"});
    }
  }
  return slots;
}

}  // namespace lt::runtime
