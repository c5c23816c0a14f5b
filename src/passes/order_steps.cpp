#include <algorithm>
#include <numeric>
#include <utility>

#include "passes/passes.h"
#include "passes/typical_size.h"

namespace lt::passes {
namespace {

using ir::BufferId;
using Order = std::vector<int>;

/// The order of recording tends to suit the caches and the reader of a profile, so it is given up
/// only for a peak that is lower by this share, and by this many bytes.
constexpr double kLeastSavedShare = 0.25;
constexpr double kLeastSavedBytes = 1 << 20;

template <class Visit>
void for_each_read(const ir::Step& step, const Visit& visit) {
  for (const ir::Access& access : step.accesses) {
    if (!access.written) visit(access.buffer);
    if (access.starts_as != ir::kNoBuffer) visit(access.starts_as);
  }
}

class StepOrderer {
 public:
  explicit StepOrderer(const ir::Plan& plan)
      : plan_(&plan),
        bytes_(plan.buffer_bytes.size()),
        writer_(bytes_.size(), kNobody),
        is_result_(bytes_.size()),
        is_edited_(bytes_.size()) {
    for (int s = 0; s < std::ssize(plan.steps); ++s) {
      for (const ir::Access& access : plan.steps[s].accesses) {
        if (access.starts_as != ir::kNoBuffer) is_edited_[access.starts_as] = true;
        if (!access.written) continue;
        writer_[access.buffer] = s;
        bytes_[access.buffer] = typical(plan.buffer_bytes[access.buffer]);
      }
    }
    for (const auto* results : {&plan.outputs, &plan.held}) {
      for (const BufferId buffer : *results) {
        if (buffer != ir::kNoBuffer) is_result_[buffer] = true;
      }
    }
  }

  /// The most bytes that the plan's own buffers take at once, if none is overwritten.
  double peak(const Order& order) const {
    std::vector<bool> is_live = is_result_;
    double live = 0;
    for (std::size_t b = 0; b < bytes_.size(); ++b) live += is_live[b] ? bytes_[b] : 0;
    double most = live;
    for (std::size_t i = order.size(); i-- > 0;) {
      const ir::Step& step = plan_->steps[order[i]];
      for_each_read(step, [&](BufferId buffer) {
        if (!is_live[buffer]) live += bytes_[buffer];
        is_live[buffer] = true;
      });
      most = std::max(most, live);
      for (const ir::Access& access : step.accesses)
        live -= access.written && is_live[access.buffer] ? bytes_[access.buffer] : 0;
    }
    return most;
  }

  /// Each step that may wait runs just before the first that needs it. Of a step's operands, the
  /// one with the longest chain behind it comes first, so that the others are not held meanwhile.
  Order on_demand() const {
    const auto count = static_cast<int>(plan_->steps.size());
    std::vector<Order> needs(count);
    std::vector<int> depth(count);
    for (int s = 0; s < count; ++s) {
      for_each_read(plan_->steps[s], [&](BufferId buffer) {
        if (writer_[buffer] == kNobody) return;
        needs[s].push_back(writer_[buffer]);
        depth[s] = std::max(depth[s], depth[writer_[buffer]] + 1);
      });
      std::ranges::sort(needs[s], {}, [&](int need) { return std::pair(depth[need], -need); });
    }
    Order order;
    std::vector<bool> is_placed(count);
    const auto place = [&](int last) {
      for (Order path = {last}; !path.empty();) {
        const int s = path.back();
        if (needs[s].empty()) {
          if (!is_placed[s]) order.push_back(s);
          is_placed[s] = true;
          path.pop_back();
        } else {
          path.push_back(needs[s].back());
          needs[s].pop_back();
        }
      }
    };
    for (int s = 0; s < count; ++s) {
      if (!may_wait(plan_->steps[s])) place(s);
    }
    for (int s = 0; s < count; ++s) place(s);
    return order;
  }

 private:
  static constexpr int kNobody = -1;

  /// The others keep their order among themselves. So the same check fails first, a size is
  /// measured before it is used, and an old value is read before it is overwritten.
  bool may_wait(const ir::Step& step) const {
    return step.action == ir::Action::launch && step.checks.empty() &&
           std::ranges::none_of(step.accesses, [&](const ir::Access& access) {
             return access.written ? is_result_[access.buffer] || access.starts_as != ir::kNoBuffer
                                   : is_edited_[access.buffer];
           });
  }

  const ir::Plan* plan_;
  std::vector<double> bytes_;  ///< 0 for a parameter.
  std::vector<int> writer_;
  std::vector<bool> is_result_, is_edited_;
};

}  // namespace

ir::Plan order_steps(ir::Plan plan) {
  if (plan.steps.size() < 4) return plan;
  const StepOrderer orderer(plan);
  Order recorded(plan.steps.size());
  std::iota(recorded.begin(), recorded.end(), 0);
  const double peak = orderer.peak(recorded);
  if (peak < kLeastSavedBytes) return plan;
  const Order order = orderer.on_demand();
  if (peak - orderer.peak(order) < std::max(kLeastSavedBytes, peak * kLeastSavedShare)) return plan;
  std::vector<ir::Step> steps;
  steps.reserve(order.size());
  for (const int s : order) steps.push_back(std::move(plan.steps[s]));
  plan.steps = std::move(steps);
  return plan;
}

}  // namespace lt::passes
