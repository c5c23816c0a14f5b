#include <unistd.h>

#include <algorithm>
#include <iomanip>

#include "common/command_line.h"
#include "common/model_folder.h"
#include "common/program.h"
#include "common/text_file.h"
#include "training.h"

namespace finetune {
namespace {

namespace fs = std::filesystem;

constexpr const char* model_name = "all-MiniLM-L6-v2-onnx";
constexpr const char* description =
    R"(Fine-tunes an ONNX sentence encoder and a classifier on labelled sentences, saves both, and
classifies the sentences given. With --load it trains nothing, and without sentences it then
reads one per line from standard input.)";

struct Options {
  fs::path model = common::model_folder(model_name);
  fs::path data, saved;
  fs::path output = "finetuned";
  Columns columns;
  Schedule schedule;
  bool overwrite = false;
  bool help = false;
  std::vector<std::string> sentences;
};

common::CommandLine command_line(Options& options) {
  common::CommandLine line("finetune [--data FILE | --load FOLDER] [OPTION...] [--] [SENTENCE...]",
                           description, options.help);
  line.text("--data FILE", options.data, "a file",
            "UTF-8 CSV with a header. The default is a small sample of messages to a shop");
  line.text("--text-column NAME", options.columns.text, "a name",
            "the heading of the sentences; the default is text");
  line.text("--label-column NAME", options.columns.label, "a name",
            "the heading of their labels; the default is label");
  line.text("--output FOLDER", options.output, "a folder",
            "where to save; the default is finetuned");
  line.flag("--overwrite", "save there even if the folder is not empty",
            [&] { options.overwrite = true; });
  line.text("--load FOLDER", options.saved, "a folder",
            "classify with what an earlier run has saved");
  line.number("--epochs N", options.schedule.epochs, "how often to go through the data", 1, 10'000);
  line.number("--batch N", options.schedule.batch, "sentences in a step", 1, 4096);
  line.number("--learning-rate X", options.schedule.learning_rate, "the encoder's, at its peak", 0,
              1);
  line.number("--seed N", options.schedule.seed, "of the split and the order", 0);
  line.text("--model FOLDER", options.model, "a folder",
            "model.onnx of a BERT encoder, and its tokenizer.\n" +
                common::default_model_help(model_name));
  line.positionals(options.sentences, "a sentence");
  return line;
}

Options parse_options(std::span<const std::string> arguments) {
  Options options;
  command_line(options).parse(arguments);
  if (!options.data.empty() && !options.saved.empty())
    throw std::invalid_argument("--load trains nothing, and so takes no --data");
  return options;
}

std::string usage() {
  Options defaults;
  return command_line(defaults).usage();
}

void draw_bar(const Progress& progress) {
  constexpr std::size_t width = 30;
  if (isatty(STDERR_FILENO) == 0) return;
  const std::size_t filled = width * progress.step / progress.steps;
  std::cerr << "\r[" << std::string(filled, '#') << std::string(width - filled, '.') << "] "
            << progress.step << '/' << progress.steps;
  if (progress.step == progress.steps) std::cerr << "\r\033[K";
}

Classifier trained(const Options& options) {
  const Examples examples =
      options.data.empty() ? sample() : read_csv(options.data, options.columns);
  const std::vector<std::string> labels = labels_of(examples);
  if (labels.size() < 2)
    throw std::runtime_error("the data must have two labels or more, but has " +
                             std::to_string(labels.size()));
  for (const std::string& sentence : options.sentences) common::decode_utf8(sentence, "a sentence");
  const Classifier classifier =
      common::with_download_hint("finetune", [&] { return Classifier(options.model, labels); });
  // Before the work, which would otherwise be lost.
  fs::create_directories(options.output);
  if (!options.overwrite && !fs::is_empty(options.output))
    throw std::runtime_error(options.output.string() +
                             " is not empty: name another with --output, or pass --overwrite");
  if (access(options.output.c_str(), W_OK) != 0)
    throw std::runtime_error("cannot write to " + options.output.string());

  const Split parts = split(examples, options.schedule.seed);
  std::cout << "Training on " << parts.training.size() << " sentences with " << labels.size()
            << " labels, and holding out " << parts.held_out.size() << '\n';
  for (const std::string& label : labels)
    std::cout << "  " << label << ": " << std::ranges::count(examples, label, &Example::label)
              << '\n';
  train(classifier, parts.training, options.schedule, [&](const Progress& progress) {
    draw_bar(progress);
    if (progress.step < progress.steps) return;
    std::cout << "Epoch " << progress.epoch << ": loss " << progress.loss;
    if (!parts.held_out.empty())
      std::cout << ", " << count_right(classifier, parts.held_out) << " of "
                << parts.held_out.size() << " held out are right";
    std::cout << '\n' << std::flush;
  });
  classifier.save(options.output);
  std::cout << "Saved in " << options.output.string() << '\n';
  return classifier;
}

int run(const Options& options) {
  std::cout << std::fixed << std::setprecision(3);
  const Classifier classifier =
      options.saved.empty() ? trained(options) : Classifier::load(options.model, options.saved);
  std::vector<std::string> sentences = options.sentences;
  if (sentences.empty() && !options.saved.empty()) {
    sentences = common::read_lines(std::cin, "standard input");
    std::erase(sentences, "");
  }
  if (sentences.empty()) return 0;
  const std::vector<Prediction> predictions = classifier.classify(sentences);
  for (std::size_t i = 0; i < sentences.size(); ++i)
    std::cout << predictions[i].label << '\t' << predictions[i].probability << '\t' << sentences[i]
              << '\n';
  return 0;
}

}  // namespace
}  // namespace finetune

int main(int argc, char** argv) {
  return common::run_program("finetune", argc, argv, finetune::parse_options, finetune::usage,
                             finetune::run);
}
