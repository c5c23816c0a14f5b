#include <lt/frontend.h>

#include <optional>
#include <utility>

#include "record/devices.h"
#include "record/trace.h"

namespace lt::frontend {

using record::context;

struct NamedCall::State {
  const record::SiteScope* enclosing = nullptr;
  std::optional<record::SiteScope> scope;
};

NamedCall::NamedCall(std::string_view operation, std::shared_ptr<const std::string> source,
                     const Device& device)
    : state_(std::make_unique<State>()) {
  const ir::DeviceId id = record::id_of(device);
  state_->enclosing = std::exchange(context().call, nullptr);
  state_->scope.emplace(record::Site{.operation = operation, .source = std::move(source)}, id);
}

NamedCall::~NamedCall() {
  state_->scope.reset();
  context().call = state_->enclosing;
}

void fail(ErrorKind kind, std::string_view problem) { record::fail(kind, problem); }

void require_equal(const Dim& a, const Dim& b, std::string_view expectation) {
  record::require({ir::SizeCheck::Relation::equal, a, b, expectation});
}

bool is_tracing() { return context().is_tracing(); }

OutsideTrace::OutsideTrace() : suspended_(std::exchange(context().trace, nullptr)) {}

OutsideTrace::~OutsideTrace() { context().trace = static_cast<record::Trace*>(suspended_); }

}  // namespace lt::frontend
