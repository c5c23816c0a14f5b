#include "runtime/diagnostics/dump.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <mutex>
#include <set>

#include <ranges>
#include "ir/primitives/control_flow.h"
#include "ir/primitives/structural.h"
#include "runtime/diagnostics/graphviz.h"
#include "runtime/diagnostics/text.h"
#include "runtime/process/settings.h"

namespace lt::runtime {
namespace {

namespace fs = std::filesystem;

/// A comment names each of the user's calls above its nodes.
std::string annotated(const ir::Graph& graph, const record::Sites& sites) {
  std::string text;
  const record::Site* last = nullptr;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const record::Site& site = sites(graph[id].origin);
    if (graph[id].op != prim::parameter && (last == nullptr || !last->is_same_call(site))) {
      last = &site;
      text += "# " + std::string(site.operation) +
              (site.scope ? " in " + printable(*site.scope) : "") + " (" + place_text(site) + ")\n";
    }
    // A node with bodies has several lines, and a symbol's name may hold anything.
    const std::string lines = text_of(graph, id);
    if (!has_bodies(graph[id])) {
      text += printable(lines) + '\n';
      continue;
    }
    for (const auto line : std::views::split(lines, '\n'))
      text += printable({line.begin(), line.end()}) + '\n';
  }
  text += "return";
  for (const ir::NodeId id : graph.outputs) text += " %" + std::to_string(id);
  return text + '\n';
}

std::string buffers_text(const ir::Plan& plan) {
  const auto listed = [](const std::vector<ir::BufferId>& ids) {
    std::string text;
    for (const ir::BufferId id : ids) text += (text.empty() ? "b" : " b") + std::to_string(id);
    return text;
  };
  std::vector<Row> rows = {{"#", "allocates", "reads", "writes", "releases"}};
  for (const ir::Step& step : plan.steps) {
    std::vector<ir::BufferId> read;
    std::vector<ir::BufferId> written;
    for (const ir::Access& access : step.accesses)
      (access.written ? written : read).push_back(access.buffer);
    rows.push_back({std::to_string(rows.size()), listed(step.allocate), listed(read),
                    listed(written), listed(step.release)});
  }
  return table_text(rows, "rllll");
}

/// "model.cpp-41-", and a hash of all that tells graphs apart.
std::string folder_name(std::uint64_t key) {
  const Location where = record::current_site().where;
  std::string name(base_name(where.file_name()).substr(0, 100));
  std::ranges::replace_if(name, [](unsigned char c) { return c <= ' ' || c > '~'; }, '_');
  std::array<char, 20> digits{};
  std::snprintf(digits.data(), digits.size(), "-%012llx",
                static_cast<unsigned long long>(key >> 16U));
  return name + "-" + std::to_string(where.line()) + digits.data();
}

std::uint64_t key_of(const ir::Graph& graph) {
  std::uint64_t key = hash(graph);
  for (const ir::Node& node : graph.nodes) key = ir::mix(key, node.device);
  for (const ir::Parameter& parameter : graph.parameters)
    key = ir::mix(key, (parameter.constant ? 1 : 0) + (parameter.overwritable ? 2 : 0));
  return key;
}

/// Numbers its files in order.
class DumpFolder {
 public:
  explicit DumpFolder(fs::path path) : path_(std::move(path)) {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) {
      record::fail(ErrorKind::file, "LT_DUMP: cannot create the folder " +
                                        printable(path_.string()) + ": " + error.message());
    }
  }

  void add(std::string_view pass, const std::string& text, const std::string& drawing) {
    const std::string stem = std::to_string(files_++) + "-" + std::string(pass);
    write_file("LT_DUMP", path_ / (stem + ".txt"), text);
    write_file("LT_DUMP", path_ / (stem + ".dot"), drawing);
  }

 private:
  fs::path path_;
  int files_ = 0;
};

}  // namespace

void dump_passes(const ir::Graph& graph, const record::Sites& sites, passes::Options& options) {
  static std::mutex mutex;
  static auto& written = *new std::set<std::uint64_t>();  // The host may evaluate while it exits.
  const std::uint64_t key = key_of(graph);
  const std::scoped_lock lock(mutex);
  if (written.contains(key)) return;
  const auto folder =
      std::make_shared<DumpFolder>(fs::path(switches().dump_folder) / folder_name(key));
  options.show_graph = [folder, &sites](std::string_view pass, const ir::Graph& result) {
    folder->add(pass, annotated(result, sites), to_graphviz(result, sites));
  };
  options.show_plan = [folder, &sites](std::string_view pass, const ir::Plan& plan) {
    const Outline outline(plan, sites);
    folder->add(pass, to_string(outline) + (pass == "fuse" ? "" : '\n' + buffers_text(plan)),
                to_graphviz(plan, outline));
  };
  options.show_graph("recorded", graph);
  written.insert(key);
}

void write_file(std::string_view variable, const fs::path& path, std::string_view text) {
  std::FILE* file = std::fopen(path.c_str(), "we");
  const bool written =
      file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (file != nullptr && std::fclose(file) == 0 && written) return;
  const std::string reason = std::generic_category().message(errno);
  record::fail(ErrorKind::file, std::string(variable) + ": cannot write " +
                                    printable(path.string()) + ": " + reason);
}

}  // namespace lt::runtime
