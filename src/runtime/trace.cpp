#include "runtime/trace.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace lt::runtime {
namespace {

thread_local Trace* innermost = nullptr;
std::atomic<TraceId> traces{0};

}  // namespace

Trace::Trace(std::int64_t first_free_slot)
    : id_(++traces),
      first_free_slot_(first_free_slot),
      enclosing_(std::exchange(innermost, this)) {}
Trace::~Trace() { innermost = enclosing_; }

TraceId current_trace() { return innermost != nullptr ? innermost->id() : 0; }

Dim Trace::add_draw(Draw draw) {
  draws.push_back(std::move(draw));
  return ir::slot_symbol(first_free_slot_ + std::ssize(draws) - 1, {});
}

Dim reserve(const Draw& draw) {
  if (innermost != nullptr) return innermost->add_draw(draw);
  if (!draw.count.is_constant()) fail_untraced(draw.count);
  return draw.stream->reserve(draw.count.value());
}

Dim measure(ValueRef size, std::int64_t most) {
  Dim symbol = Dim::up_to(most);
  innermost->measures.push_back(std::make_shared<Value>(
      ir::Operation{.op = ir::Op::measure, .value = symbol}, std::vector{std::move(size)}));
  return symbol;
}

void require(const ir::SizeCheck& check, const std::function<std::string()>& got) {
  if (const std::optional<bool> verdict = check.verdict()) {
    if (*verdict) return;
    fail(check.kind, std::string(check.expectation) + ", but got " +
                         (got ? got() : to_string(check.a) + " and " + to_string(check.b)));
  }
  if (innermost == nullptr) fail_untraced(check.a.is_constant() ? check.b : check.a);
  const bool repeated = std::ranges::any_of(innermost->checks, [&](const ir::SizeCheck& other) {
    return other.relation == check.relation && ir::same(other.a, check.a) &&
           ir::same(other.b, check.b);
  });
  if (repeated) return;
  innermost->checks.push_back(check);
  innermost->checks.back().origin = static_cast<int>(innermost->sites.size());
  innermost->sites.push_back(current_site());
}

void fail_untraced(const Dim& size) {
  fail(ErrorKind::trace, "the size " + to_string(size) + " has a value only inside lt::compile");
}

}  // namespace lt::runtime
