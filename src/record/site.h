#pragma once

#include <lt/error.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <vector>
#include "ir/graph/device_id.h"
#include "ir/graph/expr.h"
#include "ir/graph/origin.h"
#include "record/context.h"
#include "runtime/process/fork_gate.h"

namespace lt::record {

/// A call by the user.
struct Site {
  std::string_view operation = "lt";  ///< A literal.
  Location where{};
  /// Tells apart the calls from one line. `SiteScope` sets it.
  std::uint64_t serial = 0;
  /// The names of the `Scope`s around a recorded value, such as "layer 3/attention". May be null.
  std::shared_ptr<const std::string> scope{};
  /// For a node with bodies: the calls behind their nodes, by `Origin::inside`.
  std::shared_ptr<const std::vector<Site>> nested{};
  /// If set, it is shown in place of `where`, which then has line 0: a node of an imported graph.
  std::shared_ptr<const std::string> source{};

  std::string_view file() const { return source ? std::string_view(*source) : where.file_name(); }

  bool is_same_call(const Site& other) const {
    return serial == other.serial && where.line() == other.where.line() &&
           operation == other.operation;
  }

  [[noreturn]] void fail(ErrorKind kind, std::string_view problem) const;

  /// Names this call in the errors of `action`, whose layers know nothing of the user's code.
  template <class Action>
  void blame(const Action& action) const {
    try {
      action();
    } catch (const Error& error) {
      fail(error.kind(), error.what());
    }
  }

  /// Turns a failed allocation into an `Error`.
  template <class Action>
  auto with_memory_errors(const Action& action) const {
    try {
      return action();
    } catch (const std::bad_alloc&) {
      fail(ErrorKind::memory, "the host is out of memory");
    }
  }
};

std::uint64_t new_serial();

/// Names the running public call in errors and in the nodes that it records; the outermost wins. It
/// also sends expressions to the recorded graph.
class SiteScope {
 public:
  explicit SiteScope(const Site& site, ir::DeviceId device = ir::kCpu);
  SiteScope(std::string_view operation, Location where, ir::DeviceId device = ir::kCpu)
      : SiteScope(Site{operation, where}, device) {}
  SiteScope(const SiteScope&) = delete;
  SiteScope& operator=(const SiteScope&) = delete;
  ~SiteScope();

  /// Where the running call makes tensors that come from no other.
  static ir::DeviceId current_device();

 private:
  friend const Site& current_site();

  runtime::InsideLibrary inside_;
  ir::Builder::Scope recording_;
  Site site_;
  ir::DeviceId device_;
};

const Site& current_site();
/// With the `Scope`s that this thread has open.
Site recording_site();

/// Gives the user's call behind an origin.
class Sites {
 public:
  /// `of_node` gives that of `Origin::node`.
  explicit Sites(std::function<const Site&(int)> of_node) : of_node_(std::move(of_node)) {}

  const Site& operator()(ir::Origin origin) const {
    const Site& site = of_node_(origin.node);
    return origin.inside == 0 ? site : (*site.nested)[origin.inside - 1];
  }

 private:
  std::function<const Site&(int)> of_node_;
};

[[noreturn]] inline void fail(ErrorKind kind, std::string_view problem) {
  current_site().fail(kind, problem);
}

}  // namespace lt::record
