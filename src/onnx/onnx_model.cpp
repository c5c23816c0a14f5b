// The public side of the importer.

#include <lt/frontend.h>

#include <algorithm>
#include <set>

#include "io/common/quote.h"
#include "onnx/operators/operators.h"
#include "onnx/reading/onnx_file.h"
#include "onnx/recording.h"

namespace lt {
namespace {

std::string describe(DType dtype, const Shape& shape) {
  return std::string(to_string(dtype)) + to_string(shape);
}

/// Checks what can be told without evaluating anything. Operators check the rest.
void require_fit(const Tensor& given, const onnx::Port& port, std::string_view kind,
                 io::ErrorContext context) {
  const Spec& spec = port.spec;
  const auto subject = [&] { return "the " + std::string(kind) + " " + io::quote(spec.name); };
  if (!given.defined()) context.fail(ErrorKind::argument, subject() + " is undefined");
  const auto may_be = [](const Dim& size, const Dim& declared) {
    return size.min() <= declared.max() && declared.min() <= size.max();
  };
  const bool has_type = !port.has_type || given.dtype() == spec.dtype;
  if (has_type && (!port.has_rank || std::ranges::equal(given.shape(), spec.shape, may_be))) return;
  context.fail(has_type ? ErrorKind::shape : ErrorKind::type,
               subject() + " must be " + describe(spec.dtype, spec.shape) + ", but got " +
                   describe(given.dtype(), given.shape()));
}

std::vector<Spec> specs_of(const std::vector<onnx::Port>& ports) {
  std::vector<Spec> specs;
  specs.reserve(ports.size());
  for (const onnx::Port& port : ports) specs.push_back(port.spec);
  return specs;
}

bool is_declared(const onnx::Port& port) { return port.has_type && port.has_rank; }

}  // namespace

OnnxModel::OnnxModel(const std::filesystem::path& path, const OnnxOptions& options,
                     Location where) {
  const io::ErrorContext context{"OnnxModel", where};
  // The weights outlive any trace that this call is part of.
  const frontend::OutsideTrace outside;
  model_ = std::make_shared<const onnx::Model>(onnx::read_model(path, options, context));
  if (model_->summary.unsupported.empty()) return;
  std::string list;
  for (const std::string& line : model_->summary.unsupported) list += "\n  " + line;
  context.fail(ErrorKind::unsupported, path, "needs what is not supported:" + list);
}

std::vector<Spec> OnnxModel::inputs(Location where) const {
  for (const onnx::Port& port : model_->inputs) {
    if (!is_declared(port))
      throw Error(ErrorKind::trace, "OnnxModel",
                  "the file gives no type or no rank for the input " + io::quote(port.spec.name) +
                      ": give its shape in OnnxOptions::shapes, or call the model lazily",
                  where);
  }
  return specs_of(model_->inputs);
}

std::vector<Spec> OnnxModel::results(Location where) const {
  return std::ranges::all_of(model_->results, is_declared) ? specs_of(model_->results)
                                                           : compile({}, where).results();
}

NamedTensors OnnxModel::weights() const {
  NamedTensors weights;
  for (const auto& [name, id] : model_->weights) {
    if (id != onnx::kAbsent) weights.set(name, model_->constants[id].tensor.clone());
  }
  return weights;
}

Function OnnxModel::compile(CompileOptions options, Location where) const {
  if (options.result_names.empty()) {
    // A graph may list one value twice, but a function's names must differ.
    std::set<std::string_view> seen;
    for (const onnx::Port& port : model_->results)
      options.result_names.push_back(seen.insert(port.spec.name).second ? port.spec.name : "");
  }
  return lt::compile(
      [&](const std::vector<Tensor>& arguments) { return (*this)(arguments, {}, where); },
      inputs(where), options, where);
}

std::vector<Tensor> OnnxModel::operator()(const std::vector<Tensor>& inputs,
                                          const NamedTensors& replaced, Location where) const {
  const io::ErrorContext context{"OnnxModel", where};
  if (inputs.size() != model_->inputs.size())
    context.fail(ErrorKind::argument, "the model takes " + std::to_string(model_->inputs.size()) +
                                          " inputs, but got " + std::to_string(inputs.size()));
  for (std::size_t i = 0; i < inputs.size(); ++i)
    require_fit(inputs[i], model_->inputs[i], "input", context);
  onnx::Recording recording(
      *model_, inputs.empty() || frontend::is_tracing() ? Device() : inputs[0].device());
  for (const auto& [name, tensor] : replaced) {
    const auto weight = model_->weights.find(name);
    if (weight == model_->weights.end() || weight->second == onnx::kAbsent)
      context.fail(ErrorKind::argument, "the model has no weight called " + io::quote(name));
    const Tensor& own = model_->constants[weight->second].tensor;
    require_fit(tensor, {{own.dtype(), own.shape(), name}}, "weight", context);
    onnx::Value value(tensor);
    value.narrow_bits = model_->constants[weight->second].narrow_bits;
    recording.set(weight->second, std::move(value));
  }

  onnx::Values arguments = inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    arguments[i].narrow_bits = model_->inputs[i].narrow_bits;
  std::vector<Tensor> results;
  for (const onnx::Value& result : recording.run(model_->graph, arguments)) {
    if (!result.tensor.defined())
      context.fail(
          ErrorKind::unsupported,
          "the result " + io::quote(model_->results[results.size()].spec.name) + " is no tensor");
    // It may be a view of an input, of a weight or of another result.
    results.push_back(recording.placed(result.tensor).clone(where));
  }
  return results;
}

OnnxSummary summarize_onnx(const std::filesystem::path& path, Location where) {
  const frontend::OutsideTrace outside;
  return onnx::read_model(path, {}, {"summarize_onnx", where}).summary;
}

std::vector<std::string> onnx_operators() { return onnx::operator_names(); }

Tensor load_onnx_tensor(const std::filesystem::path& path, Location where) {
  onnx::OnnxFile file(path, UINT64_MAX, {"load_onnx_tensor", where});
  const onnx::TensorMessage message = onnx::parse_tensor(file.bytes(), file.source());
  if (message.type == 0) file.source().fail(ErrorKind::format, "is not an ONNX tensor");
  if (!onnx::dtype_for(message.type))
    file.source().fail(ErrorKind::unsupported, "has the type " + onnx::type_name(message.type) +
                                                   ", which is not supported");
  return file.read(message);
}

}  // namespace lt
