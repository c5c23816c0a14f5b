#include "runtime/diagnostics/outline.h"

#include <algorithm>
#include <map>
#include <set>

#include "record/devices.h"
#include "runtime/diagnostics/text.h"

namespace lt::runtime {
namespace {

/// The most kernels in a layer that is folded.
constexpr std::size_t kLongestRepeat = 256;

std::string why_text(const ir::Step& step, const record::Sites& sites) {
  using Reason = ir::FusionBoundary::Reason;
  if (step.action == ir::Action::measure || step.action == ir::Action::define)
    return "later sizes depend on it";
  if (step.action == ir::Action::transfer) return "it changes device";
  if (step.action == ir::Action::collective) return "the other ranks take part";
  if (step.action == ir::Action::reserve) return "each call draws new numbers";
  if (!step.bodies.empty()) return "its bodies are plans of their own";
  const record::Site& site = sites(step.debug_info.boundary.reader);
  const std::string reader =
      site.is_same_call(sites(step.origin)) ? "its next step" : std::string(site.operation);
  switch (step.debug_info.boundary.reason) {
    case Reason::result: return "it is a result";
    case Reason::whole: return reader + " needs all of it";
    case Reason::shared: return "it has several readers";
    case Reason::repeated: return reader + " would repeat it";
    case Reason::other_row: return reader + " does not follow its rows";
    case Reason::rows: return reader + " needs whole rows";
    case Reason::reordered: return reader + " reads it in another order";
    case Reason::reshaped: return reader + " reads it in another shape";
    case Reason::epilogue: return "it is finished while its tiles are in cache";
    case Reason::own_kernel: return "it is a kernel of its own";
    case Reason::full: return "the next kernel is full";
    case Reason::before_write: return "its input is about to be overwritten";
    case Reason::distant: return reader + " runs much later";
    case Reason::in_place: return reader + " overwrites an argument";
    default: break;
  }
  const bool copies = std::ranges::any_of(step.accesses, [](const ir::Access& access) {
    return access.starts_as != ir::kNoBuffer && access.may_replace.empty();
  });
  return copies ? "it writes to a copy: the old value is needed" : "it writes in place";
}

/// The length of the start of a scope, up to the end of its first name with a number in it.
std::size_t numbered_part(const std::string& scope) {
  const std::size_t digit = scope.find_first_of("0123456789");
  return digit == std::string::npos ? 0 : std::min(scope.find('/', digit), scope.size());
}

class RepeatFinder {
 public:
  explicit RepeatFinder(const std::vector<Outline::Line>& lines) {
    std::map<std::vector<std::string>, int> kinds;
    for (const auto& [caption, device, bytes, why, bodies] : lines) {
      const std::vector key = {without_numbers(caption.scope),
                               caption.operators,
                               caption.source,
                               caption.result,
                               device,
                               bytes_text(bytes),
                               why};
      kinds_.push_back(kinds.try_emplace(key, kinds.size()).first->second);
      layers_.push_back(caption.scope.substr(0, numbered_part(caption.scope)));
    }
  }

  std::vector<Outline::Run> runs() const {
    std::vector<Outline::Run> runs;
    for (std::size_t first = 0; first < kinds_.size();) {
      runs.push_back(longest_run(first));
      first += runs.back().length * runs.back().times;
    }
    return runs;
  }

 private:
  bool begins_layer(std::size_t i) const {
    return i == 0 || i == layers_.size() || layers_[i].empty() || layers_[i] != layers_[i - 1];
  }

  /// Named layers fold only as wholes.
  Outline::Run longest_run(std::size_t first) const {
    Outline::Run best{first, 1, 1, {}};
    if (!begins_layer(first)) return best;
    const std::size_t rest = kinds_.size() - first;
    for (std::size_t length = 1; length <= std::min(kLongestRepeat, rest / 2); ++length) {
      const auto begin = kinds_.begin() + first;
      const std::size_t matched = std::mismatch(begin + length, kinds_.end(), begin).first - begin;
      std::size_t times = 1;
      while ((times + 1) * length <= matched && begins_layer(first + ((times + 1) * length)))
        ++times;
      if (times > 1 && begins_layer(first + length) && times * length > best.times * best.length)
        best = {first, length, times, {}};
    }
    const std::string& layer = layers_[first];
    if (best.times > 1 && !layer.empty() && layer == layers_[first + best.length - 1]) {
      best.label = layer + " to " + layers_[first + (best.times * best.length) - 1];
      best.named = layer.size();
    }
    return best;
  }

  std::vector<int> kinds_;           ///< Equal for lines that read the same.
  std::vector<std::string> layers_;  ///< "layer 3", or nothing.
};

std::string heading_for(const std::vector<Outline::Line>& lines, std::int64_t kernels,
                        const std::set<std::string>& bounds) {
  double bytes = 0;
  for (const Outline::Line& line : lines) bytes += line.bytes;
  std::string text =
      counted(kernels, "kernel") + (kernels == 1 ? " moves " : " move ") + bytes_text(bytes);
  for (const std::string& bound : bounds)
    text += (&bound == &*bounds.begin() ? ", at most, with " : ", ") + printable(bound);
  return text;
}

/// The outline of each body, indented, in the first repeat of its line.
std::string bodies_text(const Outline& outline) {
  std::string text;
  for (const Outline::Run& run : outline.runs) {
    for (std::size_t i = run.first; i < run.first + run.length; ++i) {
      const std::vector<Outline>& bodies = outline.lines[i].bodies;
      for (std::size_t b = 0; b < bodies.size(); ++b) {
        text +=
            "\nEach run of body " + std::to_string(b + 1) + " of #" + std::to_string(i + 1) + ":\n";
        for (const char c : to_string(bodies[b]))
          text.append(text.back() == '\n' && c != '\n' ? "  " : "").push_back(c);
      }
    }
  }
  return text;
}

}  // namespace

Outline::Outline(const ir::Plan& plan, const record::Sites& sites,

                 const std::function<Dim(const Dim&)>& known) {
  const bool accelerated =
      std::ranges::any_of(plan.buffer_devices, [](ir::DeviceId id) { return id > ir::kCpu; });
  std::set<std::string> bounds;
  const auto largest = [&](const Dim& size) {
    const Dim open = known(size);
    ir::any_factor(open, [&](const ir::Factor& factor) {
      if (factor.is_symbol() && !factor.name.empty() && !ir::is_unbounded(ir::to_dim(factor)))
        bounds.insert(to_string(ir::to_dim(factor)));
      return false;
    });
    return open.max();
  };
  std::int64_t kernels = 0;
  for (const ir::Step& step : plan.steps) {
    Line line{Caption(step, sites), accelerated ? record::device_of(step.device).name() : "",
              work_of(plan, step, largest).bytes, why_text(step, sites)};
    ir::TensorType result = step.debug_info.result;
    std::ranges::transform(result.shape, result.shape.begin(), known);
    line.caption.result = type_text(result);
    for (const std::shared_ptr<ir::Plan>& body : step.bodies)
      line.bodies.emplace_back(*body, sites);
    lines.push_back(std::move(line));
    if (step.action == ir::Action::launch || !step.bodies.empty()) ++kernels;
  }
  heading = heading_for(lines, kernels, bounds);
  runs = RepeatFinder(lines).runs();
}

std::string Outline::scope_in(const Run& run, std::size_t line) const {
  const std::string& scope = lines[line].caption.scope;
  if (run.named != 0) return scope.substr(std::min(run.named + 1, scope.size()));
  return run.times > 1 ? without_numbers(scope) : scope;
}

std::string to_string(const Outline& outline) {
  if (outline.lines.empty()) return "There is nothing to compute.\n";
  std::vector<Row> rows = {
      {"#", "scope", "operators", "on", "result", "moves", "source", "fusion stops because"}};
  for (const Outline::Run& run : outline.runs) {
    if (run.times > 1) {
      rows.push_back({std::to_string(run.times) + " times" + (run.label.empty() ? "" : ", ") +
                      run.label + ":"});
    }
    for (std::size_t i = run.first; i < run.first + run.length; ++i) {
      const auto& [caption, device, bytes, why, bodies] = outline.lines[i];
      rows.push_back({(run.times > 1 ? "| " : "") + std::to_string(i + 1), outline.scope_in(run, i),
                      caption.operators, device, caption.result, bytes_text(bytes), caption.source,
                      why});
    }
  }
  return outline.heading + '\n' + table_text(rows, "lllllrll") + bodies_text(outline);
}

}  // namespace lt::runtime
