#include <algorithm>
#include <numeric>
#include <utility>

#include "passes/passes.h"

namespace lt::passes {
namespace {

using ir::BufferId;
using ir::kNoBuffer;

/// For each buffer, the last step that uses it. Results outlast all steps.
std::vector<std::size_t> last_uses(const ir::Plan& plan) {
  std::vector<std::size_t> last(plan.buffer_bytes.size());
  for (std::size_t s = 0; s < plan.steps.size(); ++s) {
    for (const ir::Access& access : plan.steps[s].accesses) {
      last[access.buffer] = s;
      if (access.starts_as != kNoBuffer) last[access.starts_as] = s;
    }
  }
  for (const auto* results : {&plan.outputs, &plan.held}) {
    for (const BufferId buffer : *results) {
      if (buffer != kNoBuffer) last[buffer] = plan.steps.size();
    }
  }
  return last;
}

}  // namespace

ir::Plan plan_memory(ir::Plan plan) {
  const std::vector<ir::Parameter>& parameters = plan.parameters;
  const auto first_own = static_cast<BufferId>(parameters.size());
  std::vector<std::size_t> last = last_uses(plan);
  std::vector<BufferId> home(plan.buffer_bytes.size());  // Whose memory each buffer uses.
  std::iota(home.begin(), home.end(), 0);
  const auto go_home = [&](BufferId& buffer) {
    if (buffer != kNoBuffer) buffer = home[buffer];
  };

  for (std::size_t s = 0; s < plan.steps.size(); ++s) {
    ir::Step& step = plan.steps[s];
    std::vector<BufferId> taken;
    const std::vector<ir::Footprint> edited = std::exchange(step.footprints, {});
    for (ir::Access& access : step.accesses) {
      if (!access.written) continue;
      const auto free = std::ranges::find_if(access.may_replace, [&](BufferId old) {
        // What is overwritten in a caller's buffer must be restored if the plan fails, so that is
        // done only to save a copy, or where nothing can fail any more.
        const bool ours = home[old] >= first_own || access.replaces_parameter ||
                          (old == access.starts_as && parameters[home[old]].overwritable);
        return ours && last[old] == s && std::ranges::count(taken, old) == 0;
      });
      if (free == access.may_replace.end()) {
        step.allocate.push_back(access.buffer);
        continue;
      }
      taken.push_back(*free);
      if (*free < first_own) plan.overwritten.push_back(*free);
      home[access.buffer] = home[*free];
      access.starts_as = kNoBuffer;
      if (access.replaces_parameter) {
        step.footprints.push_back({static_cast<int>(&access - step.accesses.data()), u8,
                                   ir::row_major({plan.buffer_bytes[*free]})});
      } else if (home[*free] < first_own) {
        step.footprints = edited;
      }
    }
    const auto release_if_done = [&](BufferId buffer) {
      if (buffer >= first_own && last[buffer] == s && std::ranges::count(taken, buffer) == 0) {
        step.release.push_back(home[buffer]);
      }
    };
    for (ir::Access& access : step.accesses) {
      release_if_done(access.buffer);
      release_if_done(access.starts_as);
      go_home(access.buffer);
      go_home(access.starts_as);
      access.may_replace.clear();
    }
  }
  std::ranges::for_each(plan.outputs, go_home);
  std::ranges::for_each(plan.held, go_home);
  return plan;
}

}  // namespace lt::passes
