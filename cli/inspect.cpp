#include <iomanip>
#include <iostream>

#include "session.h"

namespace cli {
namespace {

void print_list(std::string_view heading, const std::vector<std::string>& lines) {
  std::cout << '\n' << heading << ":\n";
  for (const std::string& line : lines) std::cout << "  " << line << '\n';
}

}  // namespace

int inspect(const Options& options) {
  const lt::OnnxSummary summary = lt::summarize_onnx(options.model);
  std::cout << "Written by "
            << (summary.producer.empty() ? "an unknown program" : summary.producer);
  for (const auto& [domain, version] : summary.operator_sets)
    std::cout << ", " << domain << ' ' << version;
  std::cout << ", with " << std::fixed << std::setprecision(1)
            << static_cast<double>(summary.tensor_bytes) / 1e6 << " MB of tensors\n";
  print_list("Inputs", summary.inputs);
  print_list("Results", summary.results);
  std::cout << "\nOperators:\n";
  for (const auto& [name, count] : summary.operators)
    std::cout << std::setw(7) << count << ' ' << name << '\n';
  if (!summary.unsupported.empty()) {
    print_list("Not supported", summary.unsupported);
    return 1;
  }
  std::cout << "\nAll of them are supported.\n";
  const Session session(options.model, options);
  if (session.function() == nullptr) {
    std::cout << "It runs only lazily. " << session.obstacle() << '\n';
    return 0;
  }
  const auto body = [&](const std::vector<lt::Tensor>& inputs) { return session.model()(inputs); };
  if (const lt::Device device(options.device); device != lt::Device())
    std::cout << '\n' << lt::examine(body, session.model().inputs(), device);
  if (options.explain) std::cout << '\n' << lt::explain(*session.function());
  return 0;
}

}  // namespace cli
