// A hash table finds the first of each set of equal elements, and only those are sorted. Their
// number stays on the device, so nothing here waits.

#include <bit>

#include "device/gpu/codegen/parameters.h"
#include "device/gpu/codegen/types.h"
#include "device/gpu/kernels/selection/compact.h"
#include "device/gpu/kernels/selection/sort.h"

namespace lt::gpu {
namespace {

enum Task : std::uint8_t { kInsert, kMark, kCollect, kEmit, kInvert };

// A slot of the table is 0, or has the complement of the position of its set's first element. Once
// the sets are sorted, it has the set's rank instead.
constexpr std::string_view kUnique = R"(
KERNEL void run(i64 first_group, i64 task, PARAMETERS) {
  const i64 i = POSITION;
  if (i >= (task == COLLECT || task == EMIT ? *distinct_count : count)) return;
  const u32 tag = ~(u32)i;
  if (task == INSERT) {
    const BITS own = x[x_offset + i];
    const KEY key = key_of(own);
    const bool is_nan = IS_REAL && key == ~(KEY)0;
    u64 slot = (is_nan ? (u64)i : (u64)key ^ (u64)key >> 32) * 0x9e3779b97f4a7c15UL >> (64 - slot_bits);
    for (;; slot = (slot + 1) & (((u64)1 << slot_bits) - 1)) {
      const u32 seen = ATOMIC_COMPARE_SWAP(table + slot, 0u, tag);
      if (seen == 0) break;
      if (is_nan || key_of(x[x_offset + ~seen]) != key) continue;
      if (tag > seen) ATOMIC_MAX(table + slot, tag);
      break;
    }
    slots[i] = (u32)slot;
    if (tallies != 0) ATOMIC_ADD(tallies + slot, 1u);
  }
  if (task == MARK) is_first[i] = table[slots[i]] == tag;
  if (task == COLLECT) distinct[i] = x[x_offset + firsts[i]];
  if (task == EMIT) {
    const u32 slot = slots[firsts[order[i]]];
    if (values != 0) values[i] = distinct[order[i]];
    if (tallies != 0) counts[i] = tallies[slot];
    table[slot] = (u32)i;
  }
  if (task == INVERT) inverse[i] = table[slots[i]];
}
)";

}  // namespace

void run_unique(Device& device, const PrimitiveArgs& args) {
  const Operand& x = args.operands[0];
  const std::int64_t count = product(x.sizes);
  if (count == 0) return device.fill(args.result(), 0, 1);
  check_sortable(count);
  std::vector<const lt_buffer*> results = args.results;
  results.resize(4);
  const Scratch own_count = results[0] == nullptr ? device.allocate(8) : Scratch();
  if (own_count) results[0] = own_count.get();

  const int slot_bits = static_cast<int>(std::bit_width<std::uint64_t>((2 * count) - 1));
  const auto cleared_slots = [&] {
    Scratch slots = device.allocate(std::int64_t{4} << slot_bits);
    device.fill(slots.get(), 0, std::int64_t{1} << (slot_bits - 1));
    return slots;
  };
  const Scratch table = cleared_slots();
  const Scratch tallies = results[2] != nullptr ? cleared_slots() : Scratch();
  const Scratch slots = device.allocate(count * 4);
  const Scratch is_first = device.allocate(count);
  const Scratch firsts = device.allocate(count * 8);
  const Scratch distinct = device.allocate(count * traits(x.type).bytes);
  const Scratch order = device.allocate(count * 8);

  Parameters parameters;
  parameters.number("count", count);
  parameters.number("slot_bits", slot_bits);
  parameters.input("x", x.type, x.buffer);
  parameters.number("x_offset", x.offset);
  parameters.buffer("table", "u32", table.get());
  parameters.buffer("tallies", "u32", tallies.get());
  parameters.buffer("slots", "u32", slots.get());
  parameters.buffer("is_first", "u8", is_first.get());
  parameters.buffer("firsts", "const i64", firsts.get());
  parameters.buffer("distinct", "BITS", distinct.get());
  parameters.buffer("order", "const i64", order.get());
  parameters.buffer("distinct_count", "const i64", results[0]);
  parameters.buffer("values", "BITS", results[1]);
  parameters.buffer("counts", "i64", results[2]);
  parameters.buffer("inverse", "i64", results[3]);
  parameters.define("INSERT", kInsert);
  parameters.define("MARK", kMark);
  parameters.define("COLLECT", kCollect);
  parameters.define("EMIT", kEmit);
  parameters.define("INVERT", kInvert);
  const std::string source = cat(key_source(x.type), parameters.macros(), kUnique);
  const auto run = [&](Task task) {
    Arguments arguments = parameters.arguments();
    arguments.insert(arguments.begin(), std::int64_t{task});
    run_items(device, source, count, arguments);
  };

  run(kInsert);
  run(kMark);
  compact(device, {is_first.get(), LT_BOOL, {count}, {1}, 0}, results[0], firsts.get());
  run(kCollect);
  argsort(device, {distinct.get(), x.type, {count}, {1}, 0}, count, /*descending=*/false,
          results[0], order.get());
  run(kEmit);
  if (results[3] != nullptr) run(kInvert);
}

}  // namespace lt::gpu
