#include "runtime/site.h"

namespace lt::runtime {
namespace {

thread_local const SiteScope* outermost = nullptr;
thread_local std::uint64_t calls = 0;

}  // namespace

SiteScope::SiteScope(const Site& site, ir::DeviceId device) : site_(site), device_(device) {
  if (outermost != nullptr) return;
  outermost = this;
  if (site_.serial == 0) site_.serial = ++calls;
}

SiteScope::~SiteScope() {
  if (outermost == this) outermost = nullptr;
}

ir::DeviceId SiteScope::current_device() {
  return outermost != nullptr ? outermost->device_ : ir::kCpu;
}

const Site& current_site() {
  static constexpr Site kUnknown;
  return outermost != nullptr ? outermost->site_ : kUnknown;
}

}  // namespace lt::runtime
