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
constexpr const char* checkpoint_file = "checkpoint.safetensors";
constexpr const char* description =
    R"(Fine-tunes an ONNX sentence encoder and a classifier on labelled sentences, saves both, and
classifies the sentences given. With --load it trains nothing, and without sentences it then
reads one per line from standard input. Under mpirun, the ranks share each batch. After an interruption,
the same command goes on from the last checkpoint.)";

struct Options {
  fs::path model = common::model_folder(model_name);
  fs::path data, saved;
  fs::path output = "finetuned";
  Columns columns;
  Schedule schedule;
  int checkpoint_steps = Job().checkpoint_steps;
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
  line.number("--checkpoint-steps N", options.checkpoint_steps,
              "the most steps between checkpoints", 1);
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

/// Before the work, which would otherwise be lost.
void prepare_output(const Options& options) {
  fs::create_directories(options.output);
  // A save that was killed leaves hidden files, which the next one removes.
  const auto is_users = [](const fs::directory_entry& file) {
    return !file.path().filename().string().starts_with(".lt-");
  };
  if (!options.overwrite && !exists(options.output / checkpoint_file) &&
      std::ranges::any_of(fs::directory_iterator(options.output), is_users))
    throw std::runtime_error(options.output.string() +
                             " is not empty: name another with --output, or pass --overwrite");
  if (access(options.output.c_str(), W_OK) != 0)
    throw std::runtime_error("cannot write to " + options.output.string());
}

void show(const Progress& progress, const Classifier& classifier, const Examples& held_out) {
  if (progress.has_resumed)
    std::cout << "Resumed at step " << progress.step << " of epoch " << progress.epoch << '\n';
  draw_bar(progress);
  if (progress.step < progress.steps) return;
  std::cout << "Epoch " << progress.epoch << ": loss " << progress.loss;
  if (!held_out.empty())
    std::cout << ", " << count_right(classifier, held_out) << " of " << held_out.size()
              << " held out are right";
  std::cout << '\n' << std::flush;
}

/// Only rank 0 prints and saves.
Classifier trained(const Options& options, const lt::Group& world) {
  const Examples examples =
      options.data.empty() ? sample() : read_csv(options.data, options.columns);
  const std::vector<std::string> labels = labels_of(examples);
  if (labels.size() < 2)
    throw std::runtime_error("the data must have two labels or more, but has " +
                             std::to_string(labels.size()));
  for (const std::string& sentence : options.sentences) common::decode_utf8(sentence, "a sentence");
  const Classifier classifier =
      common::with_download_hint("finetune", [&] { return Classifier(options.model, labels); });
  const Split parts = split(examples, options.schedule.seed);
  const Job job{world, options.output / checkpoint_file, options.checkpoint_steps,
                options.overwrite};
  if (world.rank() != 0) {
    train(classifier, parts.training, options.schedule, job, [](const Progress& /*progress*/) {});
    return classifier;
  }

  prepare_output(options);
  std::cout << "Training on " << parts.training.size() << " sentences with " << labels.size()
            << " labels, and holding out " << parts.held_out.size() << '\n';
  for (const std::string& label : labels)
    std::cout << "  " << label << ": " << std::ranges::count(examples, label, &Example::label)
              << '\n';
  train(classifier, parts.training, options.schedule, job,
        [&](const Progress& progress) { show(progress, classifier, parts.held_out); });
  classifier.save(options.output);
  fs::remove(job.checkpoint);
  std::cout << "Saved in " << options.output.string() << '\n';
  return classifier;
}

int run(const Options& options) {
  std::cout << std::fixed << std::setprecision(3);
  const lt::Group world = lt::Group::world();
  const Classifier classifier = options.saved.empty()
                                    ? trained(options, world)
                                    : Classifier::load(options.model, options.saved);
  if (world.rank() != 0) return 0;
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
