#include "onnx/call.h"

#include <lt/ops/elementwise.h>

#include <algorithm>
#include <cmath>

#include "onnx/narrow_integers.h"
#include "onnx/reading/onnx_file.h"
#include "onnx/recording.h"

namespace lt::onnx {
namespace {

[[noreturn]] void fail_structure(std::size_t i) {
  fail(ErrorKind::trace, "input " + std::to_string(i) +
                             " decides what is computed, so inside lt::compile it must be a "
                             "constant: call the model lazily instead");
}

}  // namespace

const Model& Call::model() const { return recording_->model(); }

bool Call::is_from_runtime() const {
  const std::string& producer = model().summary.producer;
  return producer.starts_with("pytorch") || producer.starts_with("onnxruntime");
}

frontend::NamedCall Call::renamed(std::string_view operation) const {
  return {operation, node_->name, recording_->device()};
}

bool Call::wants(std::size_t output) const {
  return output < output_count() && node_->outputs[output] != kAbsent &&
         recording_->readers(node_->outputs[output]) > 0;
}

bool Call::is_only_reader(std::size_t i) const {
  return recording_->readers(node_->inputs[i]) == 1;
}

const Value& Call::value(std::size_t i) const {
  if (!has(i)) fail(ErrorKind::format, "input " + std::to_string(i) + " is missing");
  return inputs_[i];
}

Tensor Call::tensor_of(const Value& value) const {
  if (!value.tensor.defined())
    fail(ErrorKind::type, "a tensor is needed, but got a sequence or nothing");
  return recording_->placed(value.tensor);
}

void Call::refuse_inputs_from(std::size_t first) const {
  for (std::size_t i = first; i < inputs_.size(); ++i) {
    if (has(i))
      fail(ErrorKind::unsupported, "its input " + std::to_string(i) + " is not supported");
  }
}

std::optional<Tensor> Call::optional(std::size_t i) const {
  return has(i) ? std::optional((*this)[i]) : std::nullopt;
}

std::vector<Tensor> Call::tensors(std::size_t first) const {
  std::vector<Tensor> list;
  for (std::size_t i = first; i < inputs_.size(); ++i) list.push_back((*this)[i]);
  return list;
}

Operand Call::operand(std::size_t i, std::size_t other) const {
  const Tensor own = (*this)[i];
  const Tensor beside = (*this)[other];
  const auto is_single = [&](std::size_t k) {
    return inputs_[k].numbers && inputs_[k].numbers->size() == 1;
  };
  if (!is_single(i) || is_single(other) || own.rank() > beside.rank() ||
      own.dtype() != beside.dtype() || own.dtype() == boolean)
    return own;
  const Number& number = inputs_[i].numbers->front();
  if (number.kind == Number::Kind::real) return number.real;
  return number.kind == Number::Kind::whole ? Operand(number.numerator) : own;
}

Numbers Call::numbers(std::size_t i) const {
  const Value& input = value(i);
  const auto is_data = [](const Number& number) { return number.kind == Number::Kind::data; };
  const bool can_read = input.is_constant || !frontend::is_tracing();
  if (input.numbers && !(can_read && std::ranges::any_of(*input.numbers, is_data)))
    return *input.numbers;
  const Tensor tensor = tensor_of(input);
  if (can_read) return read_numbers(input.tensor);
  const std::int64_t count = fixed_count(tensor.shape());
  if (count < 0 || count > kMostNumbers) fail_structure(i);
  Numbers list;
  for (const Tensor& element : tensor.flatten().unbind()) list.push_back(Number::of_data(element));
  return list;
}

Shape Call::sizes(std::size_t i) const {
  Shape list;
  for (const Number& number : numbers(i)) list.push_back(to_size(number));
  return list;
}

Dim Call::size(std::size_t i) const {
  const Shape list = sizes(i);
  require_length(list.size(), 1, "input " + std::to_string(i));
  return list[0];
}

Shape Call::counts(std::size_t i) const {
  Shape list;
  for (Number& number : numbers(i)) {
    number.is_size = true;
    list.push_back(to_size(number));
  }
  return list;
}

Dim Call::count(std::size_t i) const {
  const Shape list = counts(i);
  require_length(list.size(), 1, "input " + std::to_string(i));
  return list[0];
}

Integers Call::integers(std::size_t i) const {
  Integers list;
  for (const Number& number : numbers(i)) {
    if (frontend::is_tracing() && !number.is_constant()) fail_structure(i);
    list.push_back(to_size(number).value());
  }
  return list;
}

double Call::real(std::size_t i) const {
  const Numbers list = numbers(i);
  require_length(list.size(), 1, "input " + std::to_string(i));
  if (list[0].is_constant()) return list[0].value();
  if (frontend::is_tracing()) fail_structure(i);
  return (*this)[i].item<double>();
}

const Attribute* Call::attribute(std::string_view name) const {
  const auto found = std::ranges::find(node_->attributes, name, &Attribute::name);
  return found != node_->attributes.end() ? &*found : nullptr;
}

std::int64_t Call::integer(std::string_view name, std::optional<std::int64_t> otherwise) const {
  const Attribute* given = attribute(name);
  if (given == nullptr && otherwise) return *otherwise;
  if (given == nullptr || given->integers.size() != 1)
    fail(ErrorKind::format, "the attribute " + std::string(name) + " must be an integer");
  return given->integers[0];
}

double Call::real(std::string_view name, double otherwise) const {
  const Attribute* given = attribute(name);
  if (given == nullptr) return otherwise;
  return given->reals.size() == 1 ? given->reals[0] : static_cast<double>(integer(name));
}

std::string Call::text(std::string_view name, std::string_view otherwise) const {
  const Attribute* given = attribute(name);
  return std::string(given != nullptr && !given->texts.empty() ? given->texts[0] : otherwise);
}

Integers Call::integers(std::string_view name, Integers otherwise) const {
  const Attribute* given = attribute(name);
  if (given == nullptr || given->integers.empty()) return otherwise;
  return given->integers;
}

DType Call::dtype(std::string_view name, DType otherwise) const {
  return dtype_for(integer(name, 0)).value_or(otherwise);
}

Integers Call::integers(std::string_view name, std::size_t i) const {
  return has(i) ? integers(i) : integers(name);
}

Shape Call::sizes(std::string_view name, std::size_t i) const {
  return has(i) ? sizes(i) : Shape(integers(name));
}

const Graph& Call::graph(std::string_view name) const {
  const Attribute* given = attribute(name);
  if (given == nullptr || !given->graph)
    fail(ErrorKind::format, "the attribute " + std::string(name) + " must be a graph");
  return *given->graph;
}

Values Call::run(const Graph& graph, const Values& arguments) const {
  require_length(graph.inputs.size(), arguments.size(), "the list of its graph's inputs");
  Values results = recording_->run(graph, arguments);
  refuse_narrow(results);
  return results;
}

Dim to_size(const Number& number) {
  if (number.kind == Number::Kind::whole) return number.numerator;
  if (number.kind == Number::Kind::fraction) return number.numerator / number.denominator;
  if (number.kind == Number::Kind::real) {
    if (!(std::abs(number.real) < 0x1p62))
      fail(ErrorKind::value, "a size must fit 64 bits, but got " + std::to_string(number.real));
    return static_cast<std::int64_t>(number.real);
  }
  if (number.is_size) return Dim::from(number.element.to(i64), INT64_MAX);
  // A symbol cannot be negative, so this is the difference of two. Exporters write the ends of i64
  // for "no limit", which kFar still is.
  constexpr std::int64_t kFar = std::int64_t{1} << 40;
  const Tensor element = clamp(number.element.to(i64), -kFar, kFar);
  return Dim::from(relu(element), kFar) - Dim::from(relu(-element), kFar);
}

std::int64_t axis_in(std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank)
    fail(ErrorKind::shape, "the axis must be from " + std::to_string(-rank) + " to " +
                               std::to_string(rank - 1) + ", but got " + std::to_string(axis));
  return axis < 0 ? axis + rank : axis;
}

Dim product(const Shape& shape, std::int64_t first, std::int64_t last) {
  Dim count = 1;
  for (std::int64_t i = first; i < std::min(last, std::ssize(shape)); ++i) count = count * shape[i];
  return count;
}

void require_rank(const Tensor& x, std::int64_t least, std::optional<std::int64_t> most) {
  if (x.rank() >= least && x.rank() <= most.value_or(least)) return;
  fail(ErrorKind::shape, "a tensor must have " + std::to_string(least) +
                             (most ? " to " + std::to_string(*most) : "") +
                             " dimensions, but got " + std::string(to_string(x.dtype())) +
                             to_string(x.shape()));
}

void refuse_unless_equal(const Dim& a, const Dim& b, std::string_view expectation) {
  if ((!frontend::is_tracing() || (a.is_constant() && b.is_constant())) && a.value() != b.value())
    fail(ErrorKind::unsupported, expectation);
  frontend::require_equal(a, b, expectation);
}

void require_length(std::size_t length, std::size_t wanted, std::string_view what) {
  if (length != wanted)
    fail(ErrorKind::shape, std::string(what) + " must have " + std::to_string(wanted) +
                               " entries, but has " + std::to_string(length));
}

}  // namespace lt::onnx
