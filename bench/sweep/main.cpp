// lt's side of bench/neighbours. peers/sweep/case.py describes the file of a case.

#include <lt/compile.h>
#include <lt/io.h>
#include <lt/runtime.h>

#include <cstddef>
#include <exception>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "../conversation.h"
#include "expression.h"
#include "operators.h"

namespace {

using lt::Tensor;

struct Operands {
  lt::NamedTensors all;
  std::vector<lt::Spec> specs;  ///< Of those that are arguments. The first is `x`.
  std::vector<Tensor> arguments;
};

Operands read_operands(const lt::NamedTensors& file) {
  Operands operands;
  std::map<std::string, lt::Dim> symbols;
  for (const auto& [name, stored] : file) {
    std::istringstream declaration(file.metadata().at(name));
    std::string role;
    std::string type;
    declaration >> role >> type;
    const Tensor tensor = stored.to(bench::type_called(type));
    lt::eval(tensor);
    operands.all.set(name, tensor);
    if (role == "constant") continue;

    lt::Spec spec{tensor.dtype(), tensor.shape(), name};
    for (lt::Dim& size : spec.shape) {
      std::string symbol;
      declaration >> symbol;
      if (symbol != "_") size = symbols.try_emplace(symbol, lt::Dim::any(symbol)).first->second;
    }
    const auto at = static_cast<std::ptrdiff_t>(name == "x" ? 0 : operands.specs.size());
    operands.specs.insert(operands.specs.begin() + at, spec);
    operands.arguments.insert(operands.arguments.begin() + at, tensor);
  }
  return operands;
}

lt::Function compile_stage(const std::string& expression, const Operands& operands) {
  const auto body = [&](const std::vector<Tensor>& traced) {
    lt::NamedTensors tensors = operands.all;
    for (std::size_t i = 0; i < traced.size(); ++i) tensors.set(operands.specs[i].name, traced[i]);
    return bench::record(expression, tensors);
  };
  return lt::compile(body, operands.specs);
}

void contend(const bench::Row& row) {
  const lt::NamedTensors file = lt::load(row.data);
  Operands operands = read_operands(file);
  std::vector<lt::Function> stages;
  std::istringstream expressions(file.metadata().at("expression"));
  for (std::string expression; std::getline(expressions, expression, ';');) {
    stages.push_back(compile_stage(expression, operands));
    const lt::Spec result = stages.back().results().front();
    operands.specs.front() = {result.dtype, result.shape, "x"};
  }

  const auto call = [&] {
    std::vector<Tensor> results = stages.front()(operands.arguments);
    for (std::size_t i = 1; i < stages.size(); ++i) {
      results.insert(results.end(), operands.arguments.begin() + 1, operands.arguments.end());
      results = stages[i](results);
    }
    return results;
  };
  bench::report_first_call(LT_VERSION, call, row);
  bench::answer_requests(call);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: lt_expression THREADS (bench/neighbours runs this)\n";
    return 2;
  }
  lt::set_num_threads(std::stoi(argv[1]));
  bench::for_each_row(contend);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "lt_expression: " << error.what() << '\n';
  return 1;
}
