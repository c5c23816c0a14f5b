#include "conformance/options.h"

#include <charconv>
#include <stdexcept>
#include <string_view>

namespace lt::conformance {
namespace {

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

[[noreturn]] void refuse(const std::string& option, const char* wanted, const std::string& value) {
  throw std::invalid_argument(option + " needs " + wanted + ", but got '" + value + "'");
}

void set_shard(Options& options, const std::string& value) {
  const std::size_t slash = value.find('/');
  options.shard = whole_number(value.substr(0, slash)).value_or(0);
  options.shards =
      slash == std::string::npos ? 0 : whole_number(value.substr(slash + 1)).value_or(0);
  if (options.shard < 1 || options.shard > options.shards)
    refuse("--shard", "I/N with I from 1 to N", value);
}

void set(Options& options, const std::string& option, const std::string& value) {
  if (option == "--device") {
    if (value.empty()) refuse(option, "a name", value);
    options.device = value;
  } else if (option == "--driver") {
    if (value.empty()) refuse(option, "a path", value);
    options.drivers.push_back(value);
  } else if (option == "--may-fall-back") {
    if (value.empty()) refuse(option, "a list of operators, or none", value);
    options.allowance = Allowance(value);
  } else if (option == "--sample") {
    options.sample = whole_number(value);
    if (options.sample.value_or(0) == 0) refuse(option, "a positive number", value);
  } else if (option == "--seed") {
    const std::optional<std::uint64_t> seed = whole_number(value);
    if (!seed) refuse(option, "a whole number", value);
    options.seed = *seed;
  } else if (option == "--shard") {
    set_shard(options, value);
  } else {
    throw std::invalid_argument("unknown option " + option);
  }
}

}  // namespace

Options parse_options(std::span<const std::string> words) {
  Options options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "--help" || word == "-h") {
      options.help = true;
    } else if (word.starts_with('-')) {
      set(options, word, ++i < words.size() ? words[i] : "");
    } else {
      options.paths.emplace_back(word);
    }
  }
  if (options.paths.empty() && !options.help)
    throw std::invalid_argument("no file or folder of cases was given");
  return options;
}

const char* usage() {
  return R"(Usage: lt_conformance [OPTION...] FILE_OR_FOLDER...

Runs each case lazily, lazily on strided inputs, and compiled. Prints those that fail.

  --driver PATH         load this plug-in first
  --device NAME         where to run. The default is the plug-in's first device, or else the CPU
  --may-fall-back LIST  fail a case if anything else falls back to the CPU. LIST is none, or has
                        commas between operators, linalg for the factorisations and what is built
                        on them, fourier for the FFTs, and types for whatever has a type that the
                        device lacks. By default anything may, but on OpenCL and CUDA only
                        linalg,fourier,cummax,cummin,logcumsumexp,nms,types
  --sample N            run N cases: one of each file, and the rest drawn from all alike
  --seed N              for --sample. The default is 1
  --shard I/N           run the Ith of N equal parts, of the sample if there is one. I counts from 1
)";
}

}  // namespace lt::conformance
