#include "runtime/site.h"

#include <lt/explain.h>

#include <atomic>
#include <utility>

namespace lt {
namespace runtime {
namespace {

thread_local const SiteScope* outermost = nullptr;
thread_local std::uint64_t calls = 0;
/// Points into the innermost `Scope`, so that it needs no destructor.
thread_local const std::shared_ptr<const std::string>* scope_names = nullptr;

}  // namespace

std::uint64_t new_serial() {
  static std::atomic<std::uint64_t> threads{0};
  if (calls == 0) calls = ++threads << 40U;
  return ++calls;
}

void Site::fail(ErrorKind kind, std::string_view problem) const {
  throw Error(kind, std::string(operation) + (scope ? " in " + *scope : ""), problem, where);
}

// NOLINTNEXTLINE(modernize-pass-by-value): callers keep theirs.
SiteScope::SiteScope(const Site& site, ir::DeviceId device) : site_(site), device_(device) {
  if (outermost != nullptr) return;
  outermost = this;
  if (site_.serial == 0) site_.serial = new_serial();
}

SiteScope::~SiteScope() {
  if (outermost == this) outermost = nullptr;
}

ir::DeviceId SiteScope::current_device() {
  return outermost != nullptr ? outermost->device_ : ir::kCpu;
}

const Site& current_site() {
  if (outermost != nullptr) return outermost->site_;
  static const Site unknown;
  return unknown;
}

Site recording_site() {
  Site site = current_site();
  site.scope = scope_names != nullptr ? *scope_names : nullptr;
  return site;
}

}  // namespace runtime

Scope::Scope(std::string_view name)
    : enclosing_(runtime::scope_names),
      names_(std::make_shared<const std::string>((enclosing_ != nullptr ? **enclosing_ + "/" : "") +
                                                 std::string(name))) {
  runtime::scope_names = &names_;
}

Scope::Scope(std::string_view name, std::int64_t index)
    : Scope(std::string(name) + " " + std::to_string(index)) {}

Scope::~Scope() { runtime::scope_names = enclosing_; }

}  // namespace lt
