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

    add_serving(on_model("serve",
                         "Serve a model by the Open Inference Protocol, as KServe and Triton do",
                         cli::serve_model));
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

  void add_weights(CLI::App& app) {
    app.add_option("--weights", options_.weights,
                   "A .safetensors or .npz file of weights that replace the model's own, by name")
        ->check(CLI::ExistingPath);
  }

  void add_serving(CLI::App& app) {
    cli::ServeOptions& serve = options_.serve;
    const auto number = [&](const char* name, auto& value, const char* help, std::int64_t least,
                            std::int64_t most) {
      app.add_option(name, value, help)
          ->check(CLI::Range(least, most).description(""))
          ->type_name("N")
          ->capture_default_str();
    };
    constexpr std::int64_t kTebibyte = std::int64_t{1} << 40;
    add_weights(app);
    app.add_option("--name", serve.name,
                   "The model's name in URLs; by default the file's, without .onnx");
    app.add_option("--host", serve.host,
                   "The address to listen on. There is no TLS and no authentication")
        ->capture_default_str();
    number("--port", serve.port, "0 takes any free port", 0, 65'535);
    number("--max-batch", serve.max_batch,
           "Join waiting requests along the first dimension, up to so many rows. Only for a model "
           "whose rows do not affect each other",
           1, 1 << 20);
    number("--max-connections", serve.http.connections, "Connections open at once", 1, 10'000);
    number("--max-body-bytes", serve.http.body_bytes, "A request's body, once decompressed", 1,
           1 << 30);
    number("--max-queue-bytes", serve.max_queue_bytes, "The inputs that wait for the model", 1,
           kTebibyte);
    number("--max-result-bytes", serve.max_result_bytes, "The results of one call of the model", 1,
           kTebibyte);
    number("--max-work-bytes", serve.max_work_bytes,
           "The memory of one call, besides twice the weights", 1, kTebibyte);
    number("--max-call-seconds", serve.max_call_seconds, "The time of one call", 1, 86'400);
    number("--timeout", serve.http.timeout_seconds,
           "Seconds to stay idle, send a request or read an answer", 1, 86'400);
  }

  void add_inputs(CLI::App& app) {
    add_weights(app);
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
  std::cerr << "lt: " << cli::without_line(error) << '\n';
  return 1;
}
