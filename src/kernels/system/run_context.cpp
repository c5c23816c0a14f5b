#include "kernels/system/run_context.h"

#include <lt/error.h>

#include <utility>

namespace lt::kernels {
namespace {

thread_local RunContext current;

}  // namespace

const RunContext& run_context() { return current; }

RunScope::RunScope(RunContext context) : outer_(std::exchange(current, context)) {}
RunScope::~RunScope() { current = outer_; }

void throw_if_stopped() {
  if (current.stop != nullptr && current.stop->stop_requested())
    throw Error(ErrorKind::cancelled, "the call was asked to stop");
}

}  // namespace lt::kernels
