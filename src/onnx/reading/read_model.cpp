#include <algorithm>
#include <set>

#include "io/common/format.h"
#include "io/common/quote.h"
#include "onnx/reading/link.h"

namespace lt::onnx {
namespace {

/// Gives the inputs and results their types, with one symbol for each name of a size.
class PortReader {
 public:
  PortReader(const OnnxOptions& options, Unsupported& unsupported)
      : options_(&options), unsupported_(&unsupported) {}

  Port read(const PortMessage& message, std::vector<std::string>& descriptions) {
    const std::string name = printable(message.name);
    if (!message.container.empty())
      unsupported_->add(std::string(message.container) + " as an input or a result", name);
    if (message.type != 0) unsupported_->check_type(message.type, name);
    Port port{{dtype_for(message.type).value_or(f32), {}, std::string(message.name)},
              message.type != 0,
              message.shape.has_value(),
              narrow_bits_of(message.type)};
    for (const PortMessage::Size& size : message.shape.value_or(std::vector<PortMessage::Size>()))
      port.spec.shape.push_back(
          size_for(size, name + "_" + std::to_string(port.spec.shape.size())));
    const std::string type =
        type_name(message.type) + (port.has_rank ? to_string(port.spec.shape) : " of any rank");
    descriptions.push_back(name + ": " +
                           (message.container.empty() ? type : std::string(message.container)));
    return port;
  }

  bool has_met(const std::string& name) const { return symbols_.contains(name); }

  std::string names() const {
    std::string list;
    for (const auto& [name, symbol] : symbols_)
      list += (list.empty() ? "" : ", ") + io::quote(name);
    return list.empty() ? "none" : list;
  }

 private:
  Dim size_for(const PortMessage::Size& size, const std::string& place) {
    if (size.number >= 0) return size.number;
    // Some exporters write these for any size that they do not know.
    const bool is_named =
        !size.name.empty() && size.name != "?" && size.name != "None" && size.name != "-1";
    const std::string name = is_named ? std::string(size.name) : place;
    const auto given = options_->sizes.find(name);
    return symbols_
        .try_emplace(name,
                     given != options_->sizes.end() ? given->second : Dim::any(printable(name)))
        .first->second;
  }

  const OnnxOptions* options_;
  Unsupported* unsupported_;
  std::map<std::string, Dim> symbols_;
};

void read_ports(const GraphMessage& graph, const OnnxOptions& options, io::ErrorContext context,
                Model& model, Unsupported& unsupported) {
  PortReader reader(options, unsupported);
  std::set<std::string_view> seen;
  for (const PortMessage& input : graph.inputs) {
    if (!input.name.empty() &&
        (model.weights.contains(input.name) || !seen.insert(input.name).second))
      continue;
    model.inputs.push_back(reader.read(input, model.summary.inputs));
  }
  for (const auto& [name, size] : options.sizes) {
    if (!reader.has_met(name))
      context.fail(ErrorKind::argument, "no input has a size called " + io::quote(name) +
                                            "; they have " + reader.names());
  }
  for (const auto& [name, shape] : options.shapes) {
    const auto port =
        std::ranges::find(model.inputs, name, [](const Port& input) { return input.spec.name; });
    if (port == model.inputs.end())
      context.fail(ErrorKind::argument, "the model has no input called " + io::quote(name));
    port->spec.shape = shape;
    port->has_rank = true;
  }
  for (const PortMessage& output : graph.outputs)
    model.results.push_back(reader.read(output, model.summary.results));
}

ModelMessage parse_file(OnnxFile& file) {
  if (io::format_of(file.source().start()) == io::Format::onnx)
    return parse_model(file.bytes(), file.source());
  // A model need not begin with its version, so the parser has the last word.
  try {
    if (ModelMessage message = parse_model(file.bytes(), file.source()); message.graph)
      return message;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::format) throw;
  }
  if (io::format_of(file.source().start()) == io::Format::zip)
    file.source().fail(ErrorKind::format,
                       "is a zip archive, such as PyTorch's .pt and .pt2 files; export the model "
                       "with torch.onnx.export");
  io::refuse_format(file.source(), "an ONNX model");
}

}  // namespace

Model read_model(const std::filesystem::path& path, const OnnxOptions& options,
                 io::ErrorContext context) try {
  OnnxFile file(path, options.max_bytes, context);
  const ModelMessage message = parse_file(file);
  if (!message.graph) file.source().fail_damaged("it has no graph");

  Model model;
  Unsupported unsupported;
  link(message, *message.graph, file, model, unsupported);
  read_ports(*message.graph, options, context, model, unsupported);
  model.summary.producer = printable(message.producer) +
                           (message.producer_version.empty() ? "" : " ") +
                           printable(message.producer_version);
  for (const auto& [domain, version] : message.operator_sets)
    model.summary.operator_sets[domain.empty() ? "ai.onnx" : printable(domain)] = version;
  model.summary.tensor_bytes = file.bytes_read();
  model.summary.unsupported = unsupported.lines();
  return model;
} catch (const std::bad_alloc&) {
  context.fail(ErrorKind::memory, path, "does not fit in memory");
}

}  // namespace lt::onnx
