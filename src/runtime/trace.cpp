#include "runtime/trace.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "ir/ensure.h"

namespace lt::runtime {
namespace {

thread_local Trace* innermost = nullptr;
std::atomic<TraceId> traces{0};

}  // namespace

Trace::Trace(std::int64_t first_free_slot, ir::DeviceId device)
    : id_(++traces),
      first_free_slot_(first_free_slot),
      device_(device),
      enclosing_(std::exchange(innermost, this)) {}
Trace::~Trace() { innermost = enclosing_; }

Trace* innermost_trace() { return innermost; }

TraceId current_trace() { return innermost != nullptr ? innermost->id() : 0; }

Dim Trace::add_draw(Draw draw) {
  draws.push_back(std::move(draw));
  return ir::slot_symbol(first_free_slot_ + std::ssize(draws) - 1, {});
}

Dim reserve(const Draw& draw) {
  if (innermost != nullptr) return innermost->add_draw(draw);
  const Dim count = ir::settled(draw.count);
  if (!count.is_constant()) fail_untraced(count);
  return draw.stream->reserve(count.value());
}

void require(const ir::SizeCheck& check, const std::function<std::string()>& got) {
  std::optional<bool> verdict = check.verdict();
  if (verdict == true) return;
  ir::SizeCheck open = check;
  if (!verdict) {
    for_each_size(open, [](Dim& size) { size = ir::settled(size); });
    verdict = open.verdict();
  }
  if (verdict == true) return;
  if (verdict == false)
    fail(open.kind,
         std::string(open.expectation) + ", but got " + (got ? got() : open.offenders()));
  if (innermost == nullptr) {
    for_each_size(open, [](const Dim& size) {
      if (!size.is_constant()) fail_untraced(size);
    });
    ir::ensure(false, "a condition on numbers is open");
    return;
  }
  const auto repeats = [&](const ir::SizeCheck& other) { return same(other, open); };
  if (std::ranges::any_of(innermost->checks, repeats)) return;
  open.origin = static_cast<int>(innermost->sites.size());
  innermost->checks.push_back(std::move(open));
  innermost->sites.push_back(current_site());
}

void require_divisors(const Dim& size) {
  ir::any_factor(size, [](const ir::Factor& factor) {
    if (factor.kind == ir::Factor::Kind::quotient || factor.kind == ir::Factor::Kind::remainder) {
      require({ir::SizeCheck::Relation::unequal, factor.b, 0,
               "a size that divides another must not be 0", ErrorKind::value});
    }
    return false;
  });
}

void fail_untraced(const Dim& size) {
  fail(ErrorKind::trace, "the size " + to_string(size) + " has a value only inside lt::compile");
}

}  // namespace lt::runtime
