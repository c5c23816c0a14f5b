#include "record/trace.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/ensure.h"
#include "record/recorder.h"

namespace lt::record {
namespace {

std::atomic<TraceId> traces{kLazy};

}  // namespace

Trace::Trace(Kind kind, ir::DeviceId device, StreamTable& streams)
    : enclosing_(std::exchange(context().trace, this)),
      id_(++traces),
      kind_(kind),
      is_for_function_(kind == Kind::function),
      device_(device),
      streams_(&streams) {
  if (kind == Kind::function || enclosing_ == nullptr) return;
  is_for_function_ = enclosing_->is_for_function_;
  device_ = enclosing_->device_;
  streams_ = enclosing_->streams_;
}

bool Trace::sees(TraceId other) const {
  if (other == id_ || kind_ == Kind::function) return other == id_;
  return enclosing_ != nullptr ? enclosing_->sees(other) : other == kLazy;
}

Dim reserve(const std::shared_ptr<RandomStream>& stream, const Dim& count) {
  if (const Trace* trace = context().trace) {
    const Dim start = ir::new_symbol({});
    record_node({prim::reserve, ir::Reserve{start, trace->streams().symbol_for(stream), count}},
                {});
    return start;
  }
  const Dim number = ir::settled(count);
  if (!number.is_constant()) fail_untraced(number);
  return stream->reserve(number.value());
}

void require(const ir::SizeCheck& check, const std::function<std::string()>& got) {
  std::optional<bool> verdict = check.verdict();
  if (verdict == true) return;
  Trace* const trace = context().trace;
  ir::SizeCheck open = check;
  // A body of lazy code may never run, so it evaluates nothing for its checks.
  if (!verdict && (trace == nullptr || trace->is_for_function())) {
    for_each_size(open, [](Dim& size) { size = ir::settled(size); });
    verdict = open.verdict();
  }
  if (verdict == true) return;
  if (verdict == false) {
    if (got) open.got = got();
    if (trace != nullptr) trace->log.unmet = {open, recording_site()};
    fail(open.kind, std::string(open.expectation) + ", but got " + open.offenders());
  }
  if (trace == nullptr) {
    for_each_size(open, [](const Dim& size) {
      if (!size.is_constant()) fail_untraced(size);
    });
    ensure(false, "a condition on numbers is open");
    return;
  }
  const auto repeats = [&](const RecordedCheck& other) { return same(other.check, open); };
  if (std::ranges::none_of(trace->log.checks, repeats))
    trace->log.checks.push_back({std::move(open), current_site()});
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
  fail(ErrorKind::trace, "the size " + to_string(size) +
                             " has a value only inside lt::compile or the body that has made it");
}

}  // namespace lt::record
