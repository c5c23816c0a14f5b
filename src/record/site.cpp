#include "record/site.h"

#include <lt/explain.h>

#include <atomic>
#include <utility>
#include "record/recorder.h"

namespace lt {
namespace record {
std::uint64_t new_serial() {
  static std::atomic<std::uint64_t> threads{0};
  std::uint64_t& calls = context().calls;
  if (calls == 0) calls = ++threads << 40U;
  return ++calls;
}

void Site::fail(ErrorKind kind, std::string_view problem) const {
  throw Error(kind, std::string(operation) + (scope ? " in " + *scope : ""),
              std::string(problem) + (source ? " (" + *source + ")" : ""), where);
}

// NOLINTNEXTLINE(modernize-pass-by-value): callers keep theirs.
SiteScope::SiteScope(const Site& site, ir::DeviceId device)
    : recording_(recorder()), site_(site), device_(device) {
  if (context().call != nullptr) return;
  context().call = this;
  if (site_.serial == 0) site_.serial = new_serial();
}

SiteScope::~SiteScope() {
  if (context().call == this) context().call = nullptr;
}

ir::DeviceId SiteScope::current_device() {
  return context().call != nullptr ? context().call->device_ : ir::kCpu;
}

const Site& current_site() {
  if (context().call != nullptr) return context().call->site_;
  static const Site unknown;
  return unknown;
}

Site recording_site() {
  const Site& call = current_site();
  Site site{call.operation, call.where, call.serial, {}, {}, call.source};
  if (context().scope_names != nullptr) site.scope = *context().scope_names;
  return site;
}

}  // namespace record

Scope::Scope(std::string_view name)
    : enclosing_(record::context().scope_names),
      names_(std::make_shared<const std::string>((enclosing_ != nullptr ? **enclosing_ + "/" : "") +
                                                 std::string(name))) {
  record::context().scope_names = &names_;
}

Scope::Scope(std::string_view name, std::int64_t index)
    : Scope(std::string(name) + " " + std::to_string(index)) {}

Scope::~Scope() { record::context().scope_names = enclosing_; }

}  // namespace lt
