#include "record/external.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "record/devices.h"
#include "record/evaluate.h"
#include "record/recorder.h"
#include "record/tape.h"

namespace lt::record {
namespace {

/// Copying this much takes about as long as an evaluation, and leaves the operator free to fuse.
constexpr std::int64_t kAlwaysCopiedBytes = 64 << 10;
/// Up to this size, a read is also copied if its operator has failed, so that the error can wait
/// for the evaluation that the caller asks for. One bad index must not cost a copy of a vast table.
constexpr std::int64_t kMostCopiedAfterFailure = 64 << 20;

ValueRef value_over(ir::DeviceId device, const std::shared_ptr<std::byte>& memory,
                    const ir::TensorType& type) {
  return std::make_shared<Value>(
      type, borrow(device, memory, byte_count(type).value(), device::Ownership::external));
}

ValueRef view_of(ValueRef source, const ir::Layout& layout, std::uint64_t tensor) {
  return record_node(view_operation(layout), {std::move(source)}, {.tensor = tensor});
}

double most_bytes(const Value& value) {
  return static_cast<double>(ir::with_known(byte_count(value.type())).max());
}

/// The pending values between one operator's result and external memory.
struct ExternalReads {
  explicit ExternalReads(const ValueRef& result) : values{result} {
    std::unordered_set<const Value*> seen;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const ValueRef value = values[i];
      has_siblings = has_siblings || value->operation().op == prim::result;
      for (const ValueRef& input : value->contents().inputs) {
        if (input->is_external()) {
          views.emplace_back(value, input->buffer());
          bytes += most_bytes(*value);
        } else if (input->reads_external() && seen.insert(input.get()).second) {
          values.push_back(input);
        }
      }
    }
  }

  std::vector<ValueRef> values;
  std::vector<std::pair<ValueRef, device::BufferRef>> views;  ///< Each with what it is a view of.
  double bytes = 0;                                           ///< Of the views.
  /// The operator has other results, and which of them the caller wants is not yet known.
  bool has_siblings = false;
};

}  // namespace

void make_external(Cell& cell, std::shared_ptr<std::byte> memory) {
  require_unfollowed(*cell.value, "memory that is shared with the host");
  const ir::TensorType& type = cell.value->type();
  cell.value = value_over(cell.device, memory, {type.dtype, ir::settled(type.shape)});
  cell.memory = std::move(memory);
}

ValueRef read_external(const Cell& cell, const ir::Layout& layout, std::uint64_t tensor) {
  // The first view is what may be copied, so it shows no element twice if that can be helped.
  ir::Layout distinct = layout;
  std::vector<std::size_t> repeated;
  for (std::size_t i = 0; i < layout.sizes.size(); ++i) {
    if (!ir::same(layout.strides[i], 0) || layout.sizes[i].min() < 1) continue;
    distinct.sizes[i] = 1;
    repeated.push_back(i);
  }
  const Shape& stored = cell.value->type().shape;
  if (!ir::provably_le(ir::product(distinct.sizes), ir::product(stored)))
    return view_of(view_of(cell.value, ir::row_major(stored), 0), layout, tensor);
  ValueRef elements = view_of(cell.value, distinct, tensor);
  if (repeated.empty()) return elements;
  ir::Layout spread{layout.sizes, ir::row_major(distinct.sizes).strides, 0};
  for (const std::size_t i : repeated) spread.strides[i] = 0;
  return view_of(std::move(elements), spread, 0);
}

void finish_external_reads(const ValueRef& value) {
  // A function copies the external memory that it captures.
  if (!value->reads_external() || context().is_tracing()) return;
  const ExternalReads reads(value);
  if (reads.bytes > kAlwaysCopiedBytes && most_bytes(*value) <= reads.bytes &&
      !reads.has_siblings) {
    if (reads.bytes > kMostCopiedAfterFailure) return evaluate({value});
    if (try_evaluate({value})) return;
  }
  for (const auto& [view, memory] : reads.views) {
    const device::Region region = region_of(layout_of(view->operation()), view->type().dtype);
    view->install(copy_to(memory->device(), *memory, region));
  }
  for (const ValueRef& between : reads.values) between->note_external_read();
}

void write_external(Cell& cell, ir::Operation write, std::vector<ValueRef> operands,
                    Provenance provenance) {
  require_unfollowed(*operands.back(), "memory that is shared with the host");
  const bool is_empty = ir::product(operands[0]->type().shape).max() == 0;
  provenance.is_external_write = true;
  // A value and a buffer that nothing else holds can always be claimed.
  operands.insert(operands.begin(), value_over(cell.device, cell.memory, cell.value->type()));
  const Value& old = *operands[0];
  const std::vector written = {record_node(std::move(write), std::move(operands), provenance)};
  if (is_empty) return;
  try {
    evaluate(written);
  } catch (...) {
    // The write is still pending, and so keeps its operand alive.
    cell.lost = cell.lost || old.state() == Value::State::lost;
    throw;
  }
  // Only a write over all elements has a result of its own.
  const device::BufferRef result = written[0]->buffer();
  if (result->address() == cell.memory.get()) return;
  const device::Driver& driver = driver_of(cell.device);
  current_site().blame([&] {
    driver.copy(*result, device::Region::of_bytes(0, byte_count(cell.value->type()).value()),
                *cell.value->buffer());
    driver.synchronize();
  });
}

}  // namespace lt::record
