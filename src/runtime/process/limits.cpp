// The bounds on memory that the host may set.

#include <lt/runtime.h>

#include <limits>
#include <string>

#include "device/cpu/cpu_driver.h"
#include "record/evaluate.h"
#include "runtime/lazy/plan_cache.h"

namespace lt {
namespace {

std::size_t checked(std::int64_t limit) {
  if (limit < 0)
    record::fail(ErrorKind::argument,
                 "the limit must not be negative, but got " + std::to_string(limit));
  return limit;
}

}  // namespace

void set_memory_limit(std::optional<std::int64_t> bytes, Location where) {
  const record::SiteScope scope("set_memory_limit", where);
  device::limit_live_memory(checked(bytes.value_or(std::numeric_limits<std::int64_t>::max())));
}

void set_pool_limit(std::int64_t bytes, Location where) {
  const record::SiteScope scope("set_pool_limit", where);
  device::limit_pool(checked(bytes));
}

void set_plan_cache_limit(std::int64_t plans, Location where) {
  const record::SiteScope scope("set_plan_cache_limit", where);
  runtime::plan_cache().limit_plans(checked(plans));
}

void release_memory() {
  const record::SiteScope scope("release_memory", {});
  runtime::plan_cache().clear();
  record::unwatch_finished();
  device::release_pool();
}

}  // namespace lt
