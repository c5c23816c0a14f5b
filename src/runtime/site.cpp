#include "runtime/site.h"

namespace lt::runtime {
namespace {

thread_local const Site* outermost = nullptr;

}  // namespace

SiteScope::SiteScope(const Site& site) : site_(site) {
  if (outermost == nullptr) outermost = &site_;
}

SiteScope::~SiteScope() {
  if (outermost == &site_) outermost = nullptr;
}

const Site& current_site() {
  static constexpr Site kUnknown;
  return outermost != nullptr ? *outermost : kUnknown;
}

}  // namespace lt::runtime
