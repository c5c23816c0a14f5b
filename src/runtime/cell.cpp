#include "runtime/cell.h"

#include <algorithm>
#include <utility>

#include "device/cpu/cpu_driver.h"
#include "runtime/evaluate.h"

namespace lt::runtime {
namespace {

/// Each value has a buffer of its own over the memory, so that it can be claimed like any other.
ValueRef value_over(const std::shared_ptr<std::byte>& memory, const ir::TensorType& type) {
  return std::make_shared<Value>(type, device::borrow(memory, device::Ownership::external));
}

void copy_into(const std::shared_ptr<std::byte>& memory, const Value& ready) {
  const std::byte* from = ready.buffer()->host_data();
  if (from != memory.get()) std::copy_n(from, byte_count(ready.type()).value(), memory.get());
}

}  // namespace

void Cell::make_external(std::shared_ptr<std::byte> at) {
  value = value_over(at, {value->type().dtype, ir::settled(value->type().shape)});
  memory = std::move(at);
}

void Cell::evaluate_readers() const {
  // Those of a lost value stay lost.
  if (value->state() == Value::State::ready) evaluate(value->derived());
}

void Cell::land(ir::Operation write, std::vector<ValueRef> operands, Provenance provenance,
                bool replaces_all) {
  // Readers that only the operands need are gone afterwards, and are not copied.
  if (!value->derived().empty()) evaluate(operands);
  evaluate_readers();
  const std::shared_ptr<std::byte> place = memory.value_or(nullptr);
  const ValueRef next = value_over(place, value->type());
  operands.insert(operands.begin(), replaces_all ? blank(value->type(), device) : value);
  const std::vector written = {
      std::make_shared<Value>(std::move(write), std::move(operands), provenance)};
  // With nothing else holding the old value, the write may take its buffer.
  lost = lost || value->state() != Value::State::ready;
  const std::weak_ptr<Value> old = std::exchange(value, next);
  try {
    evaluate(written);
  } catch (...) {
    const ValueRef before = old.lock();
    lost = lost || (before && before->state() != Value::State::ready);
    throw;
  }
  copy_into(place, *written[0]);
}

void Cell::land(const ValueRef& ready) {
  const std::shared_ptr<std::byte> place = memory.value_or(nullptr);
  value = value_over(place, value->type());
  copy_into(place, *ready);
}

void fail_lost() {
  fail(ErrorKind::value, "the tensor's elements were lost when a write to it failed halfway");
}

}  // namespace lt::runtime
