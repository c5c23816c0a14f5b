#include <lt/runtime.h>
#include <lt/version.h>

#include <CLI/CLI.hpp>

#include <iostream>

#include "commands.h"

namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", std::to_string(LT_VERSION_MAJOR) + "." +
                                           std::to_string(LT_VERSION_MINOR) + "." +
                                           std::to_string(LT_VERSION_PATCH));

    CLI::App& inspect = on_model(
        "inspect", "Show a model's inputs, results and operators, and what is not supported",
        cli::inspect);
    inspect.add_flag("--explain", options_.explain, "Also compile it, and show its kernels");

    CLI::App& run = on_model("run", "Run a model, and print or save its results", cli::run);
    add_inputs(run);
    run.add_option("-o,--output", options_.output,
                   "A .safetensors or .npz file, or for one result an .npy file");

    CLI::App& bench =
        on_model("bench", "Time a model, on random inputs unless files give them", cli::bench);
    add_inputs(bench);
    bench.add_flag("--profile", options_.profile, "Also show the time of each kernel");
    bench.add_option("--seconds", options_.seconds, "How long to measure")
        ->check(CLI::Range(0.0, 86400.0))
        ->capture_default_str();

    CLI::App& check =
        command("check", "Run cases in ONNX's test layout, lazily and compiled", cli::check);
    check.add_option("--rtol", options_.rtol, "The relative tolerance")
        ->check(CLI::NonNegativeNumber)
        ->capture_default_str();
    check.add_option("--atol", options_.atol, "The absolute tolerance; by default ONNX's 1e-7")
        ->check(CLI::NonNegativeNumber);
    check
        .add_option("folders", options_.folders,
                    "Each has a model.onnx and its test_data_set_N, or has such folders in it")
        ->required();
  }

  int run(int count, char** arguments) {
    try {
      app_.parse(count, arguments);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : 2;
    }
    options_.precision = precisions_.at(precision_);
    if (options_.threads > 0) lt::set_num_threads(options_.threads);
    return chosen_(options_);
  }

 private:
  using Command = int (*)(const cli::Options&);

  CLI::App& command(const std::string& name, const std::string& help, Command action) {
    CLI::App& app =
        *app_.add_subcommand(name, help)->callback([this, action] { chosen_ = action; });
    app.add_option("--device", options_.device, "Such as cuda or opencl:1")->capture_default_str();
    app.add_option("--threads", options_.threads,
                   "The most threads to use; by default, one for each core")
        ->check(CLI::Range(1, 4096));
    app.add_option("--precision", precision_,
                   "Each level after full allows faster methods that are less exact")
        ->check(CLI::IsMember(precisions_))
        ->capture_default_str();
    return app;
  }

  CLI::App& on_model(const std::string& name, const std::string& help, Command action) {
    CLI::App& app = command(name, help, action);
    app.add_option("model", options_.model, "An ONNX file")->required();
    app.add_option("--size", options_.sizes, "Fixes a size that the model names; may be repeated")
        ->type_name("NAME=N")
        ->allow_extra_args(false);
    return app;
  }

  void add_inputs(CLI::App& app) {
    app.add_option("--weights", options_.weights,
                   "A .safetensors or .npz file of weights that replace the model's own, by name")
        ->check(CLI::ExistingPath);
    app.add_option("inputs", options_.inputs,
                   "A .safetensors or .npz file with inputs by name, NAME=FILE.npy, or .npy or .pb "
                   "files in order");
  }

  CLI::App app_{"Runs ONNX models.", "lt"};
  cli::Options options_;
  const std::map<std::string, lt::Precision> precisions_ = {{"full", lt::Precision::full},
                                                            {"relaxed", lt::Precision::relaxed},
                                                            {"bf16", lt::Precision::bf16},
                                                            {"int8", lt::Precision::int8}};
  std::string precision_ = "full";
  Command chosen_ = nullptr;
};

}  // namespace

int main(int count, char** arguments) try {
  return CommandLine().run(count, arguments);
} catch (const std::exception& error) {
  // The library names the line that called it, which is of no use to the command's user.
  const std::string_view message = error.what();
  const std::size_t place = message.rfind(" (");
  const bool has_line = message.find(".cpp:", place) != std::string_view::npos;
  std::cerr << "lt: " << (has_line ? message.substr(0, place) : message) << '\n';
  return 1;
}
