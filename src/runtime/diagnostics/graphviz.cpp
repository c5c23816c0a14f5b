#include "runtime/diagnostics/graphviz.h"

#include <algorithm>
#include <set>

#include "ir/primitives/structural.h"
#include "runtime/diagnostics/text.h"

namespace lt::runtime {
namespace {

constexpr std::string_view kPreamble = R"(digraph lt {
  graph [fontname="Helvetica", fontsize=10, compound=true, labeljust=l, style=rounded, ranksep=0.25]
  node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor=white, height=0.25]
  edge [fontname="Helvetica", fontsize=9]
)";

/// Graphviz refuses a string of over 16 kB.
constexpr std::size_t kLongestLine = 200;

/// Labels take escapes with a backslash, and entities with an ampersand.
std::string label(std::initializer_list<std::string_view> lines) {
  std::string text;
  for (const std::string_view line : lines) {
    if (line.empty()) continue;
    const std::string quoted = in_quotes(line.substr(0, kLongestLine));
    if (!text.empty()) text += "\\n";
    for (const char c : quoted.substr(1, quoted.size() - 2))
      text += c == '&' ? "&amp;" : std::string(1, c);
  }
  return "label=\"" + text + "\"";
}

std::string name(char kind, std::size_t number) { return kind + std::to_string(number); }

class PlanDrawing {
 public:
  PlanDrawing(const ir::Plan& plan, const Outline& outline) : plan_(&plan), outline_(&outline) {}

  std::string text() && {
    text_ += "  " + label({outline_->heading}) + "\n  labelloc=t\n";
    for (const Outline::Run& run : outline_->runs) draw_run(run);
    draw_edges();
    return std::move(text_) + "}\n";
  }

 private:
  static std::string node(std::size_t step, std::size_t call) {
    return name('k', step) + name('_', call);
  }

  void draw_run(const Outline::Run& run) {
    if (run.times > 1) {
      text_ += "  subgraph cluster_" + name('r', run.first) + " {\n  " +
               label({std::to_string(run.times) + " times", run.label}) +
               "\n  style=\"rounded,dashed\"\n  fontsize=13\n";
    }
    for (std::size_t s = run.first; s < run.first + run.length; ++s)
      draw_step(s, outline_->scope_in(run, s));
    if (run.times > 1) text_ += "  }\n";
    for (std::size_t i = 0; i < run.length * run.times; ++i)
      drawn_as_.push_back(run.first + (i % run.length));
  }

  void draw_step(std::size_t s, const std::string& scope) {
    const auto& [caption, device, bytes, why, bodies] = outline_->lines[s];
    const bool is_kernel = plan_->steps[s].action == ir::Action::launch;
    const std::string title =
        "#" + std::to_string(s + 1) + " " + scope + (device.empty() ? "" : " on " + device);
    text_ += "  subgraph cluster_" + name('k', s) + " {\n    " +
             label({title, caption.result + ", " + bytes_text(bytes)}) +
             "\n    style=\"rounded,filled\"\n    fontsize=10\n    fillcolor=" +
             (is_kernel ? "aliceblue" : "mistyrose") + "\n";
    for (std::size_t c = 0; c < caption.calls.size(); ++c) {
      const record::Site& call = *caption.calls[c];
      const std::string text =
          (is_kernel ? std::string(call.operation) : caption.operators) + "  " + place_text(call);
      text_ += "    " + node(s, c) + " [" + label({text}) + "]\n";
      // The order of the calls, which is not always a flow of data.
      if (c > 0)
        text_ +=
            "    " + node(s, c - 1) + " -> " + node(s, c) + " [style=dotted, arrowhead=none]\n";
    }
    text_ += "  }\n";
  }

  /// Weights are left out. An edge from one repeat to the next goes back up.
  void draw_edges() {
    std::vector<std::int64_t> writers(plan_->buffer_bytes.size(), -1);
    std::set<std::string> edges;
    const auto tail = [&](std::size_t s) {
      return node(s, outline_->lines[s].caption.calls.size() - 1);
    };
    for (std::size_t s = 0; s < plan_->steps.size(); ++s) {
      const std::size_t to = drawn_as_[s];
      const auto read = [&](ir::BufferId id) {
        const std::string head = " -> " + node(to, 0) + " [lhead=cluster_" + name('k', to);
        if (writers[id] >= 0) {
          const std::size_t from = drawn_as_[writers[id]];
          if (from == to) return;
          edges.insert(tail(from) + head + ", ltail=cluster_" + name('k', from) +
                       (from > to ? ", constraint=false, style=dashed, color=gray50]" : "]"));
        } else if (id < std::ssize(plan_->parameters) && !plan_->parameters[id].constant &&
                   to == s) {
          edges.insert(name('p', id) + " [shape=ellipse, " +
                       label({"input " + std::to_string(id)}) + "]");
          edges.insert(name('p', id) + head + "]");
        }
      };
      for (const ir::Access& access : plan_->steps[s].accesses) {
        // A write in place builds on what was there.
        if (!access.written || access.buffer < std::ssize(plan_->parameters)) read(access.buffer);
        if (access.starts_as != ir::kNoBuffer) read(access.starts_as);
      }
      for (const ir::Access& access : plan_->steps[s].accesses) {
        if (access.written) writers[access.buffer] = static_cast<std::int64_t>(s);
      }
    }
    for (const std::string& edge : edges) text_ += "  " + edge + "\n";
  }

  const ir::Plan* plan_;
  const Outline* outline_;
  std::string text_{kPreamble};
  std::vector<std::size_t> drawn_as_;  ///< For each step, its like in the first repeat.
};

}  // namespace

std::string to_graphviz(const ir::Graph& graph, const record::Sites& sites) {
  std::string text(kPreamble);
  std::string edges;
  const record::Site* open = nullptr;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    const record::Site& site = sites(node.origin);
    if (open != nullptr && !open->is_same_call(site)) {
      text += "  }\n";
      open = nullptr;
    }
    if (open == nullptr && node.op != prim::parameter) {
      open = &site;
      text += "  subgraph cluster_" + name('c', id) + " {\n    " +
              label({site.scope ? *site.scope : "",
                     std::string(site.operation) + "  " + place_text(site)}) +
              "\n";
    }
    text += "    " + name('n', id) + " [" +
            label({name('%', id) + " " + std::string(node.op->name), node.attributes.text(),
                   type_text(node.type)}) +
            (std::ranges::count(graph.outputs, id) != 0 ? ", peripheries=2]\n" : "]\n");
    for (const ir::NodeId input : node.inputs)
      edges += "  " + name('n', input) + " -> " + name('n', id) + "\n";
  }
  return text + (open != nullptr ? "  }\n" : "") + edges + "}\n";
}

std::string to_graphviz(const ir::Plan& plan, const Outline& outline) {
  return PlanDrawing(plan, outline).text();
}

}  // namespace lt::runtime
