#include "runtime/diagnostics/caption.h"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/diagnostics/text.h"

namespace lt::runtime {
namespace {

/// More would push the rest of a line out of sight.
constexpr std::size_t kMostListed = 6;

std::string joined(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), kMostListed); ++i)
    text.append(i == 0 ? "" : separator).append(items[i]);
  if (items.size() > kMostListed)
    text += " and " + std::to_string(items.size() - kMostListed) + " more";
  return text;
}

/// In the order that they first appear, each with its count.
std::string operators_of(const std::vector<const record::Site*>& calls) {
  std::vector<std::string> names;
  std::map<std::string, int> counts;
  for (const record::Site* call : calls) {
    if (++counts[std::string(call->operation)] == 1) names.emplace_back(call->operation);
  }
  for (std::string& name : names) {
    if (const int count = counts[name]; count > 1) name += " x" + std::to_string(count);
  }
  return joined(names, ", ");
}

std::string source_of(const std::vector<const record::Site*>& calls) {
  std::map<std::string_view, std::set<std::uint32_t>> lines;
  std::vector<const record::Site*> imported;
  for (const record::Site* call : calls) {
    if (call->source) {
      imported.push_back(call);
    } else {
      lines[call->file()].insert(call->where.line());
    }
  }
  std::vector<std::string> files;
  for (const auto& [file, numbers] : lines) {
    std::vector<std::string> items;
    for (const std::uint32_t line : numbers)
      items.push_back(items.empty() ? place_text(file, line) : std::to_string(line));
    files.push_back(joined(items, ","));
  }
  // The names of imported nodes are long, so a run of them is given by its ends.
  if (!imported.empty()) files.push_back(place_text(*imported.front()));
  if (imported.size() > 1) files.back() += " to " + place_text(*imported.back());
  return joined(files, " ");
}

}  // namespace

Caption::Caption(const ir::Step& step, const record::Sites& sites)
    : result(type_text(step.debug_info.result)) {
  for (const ir::Origin origin : step.debug_info.origins) {
    const record::Site& site = sites(origin);
    if (calls.empty() || !calls.back()->is_same_call(site)) calls.push_back(&site);
  }
  if (calls.back()->scope) scope = printable(*calls.back()->scope);
  // A result that is a view is read by `compile` itself.
  operators = calls.size() == 1 && calls[0]->operation == "compile" ? "copy" : operators_of(calls);
  if (step.action == ir::Action::transfer) operators = "transfer for " + operators;
  if (step.action == ir::Action::reserve) operators = "counter for " + operators;
  if (step.action == ir::Action::define) operators = "size for " + operators;
  if (step.action == ir::Action::measure) operators = "size from " + operators;
  source = source_of(calls);
}

std::string type_text(const ir::TensorType& type) {
  std::string sizes;
  for (const Dim& size : type.shape) sizes += (sizes.empty() ? "" : ", ") + ir::formula(size);
  return std::string(to_string(type.dtype)) + "[" + printable(sizes) + "]";
}

std::string without_numbers(std::string_view scope) {
  std::string text;
  bool in_number = false;
  for (const char c : scope) {
    const bool digit = c >= '0' && c <= '9';
    if (!digit || !in_number) text += digit ? '*' : c;
    in_number = digit;
  }
  return text;
}

std::string symbol_name(const ir::Step& step, const record::Sites& sites) {
  const Caption caption(step, sites);
  return "lt: " + caption.operators + " (" + caption.source + ")";
}

}  // namespace lt::runtime
