// Photos in, their likeliest classes out. The model itself is in resnet.cpp.

#include <lt/error.h>

#include <exception>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "classifier.h"
#include "options.h"
#include "photo.h"

namespace {

classify::Classifier load_classifier(const classify::Options& options) {
  try {
    return {options.model, options.top};
  } catch (const lt::Error& error) {
    if (error.kind() != lt::ErrorKind::file && error.kind() != lt::ErrorKind::format) throw;
    throw std::runtime_error(
        std::string(error.what()) +
        "\nscripts/fetch-model classify [FOLDER] downloads or repairs the model.");
  }
}

void print(const std::string& photo, const classify::Prediction& prediction) {
  std::cout << photo << '\n' << std::fixed << std::setprecision(2);
  for (const auto& [name, probability] : prediction.top) {
    std::cout << std::setw(8) << 100 * probability << "%  " << name << '\n';
  }
}

/// One bad photo does not stop the others. Returns whether all were good.
bool run(const classify::Options& options) {
  const classify::Classifier classifier = load_classifier(options);
  bool all_good = true;
  for (const std::string& photo : options.photos) {
    try {
      print(photo, classifier(classify::read_photo(photo)));
    } catch (const lt::Error& error) {
      std::cerr << "classify: " << error.what() << '\n';
      all_good = false;
    }
  }
  return all_good;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const classify::Options options = classify::parse_options(arguments);
    if (options.help) std::cout << classify::usage();
    const bool succeeded = options.help || run(options);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return succeeded ? 0 : 1;
  } catch (const std::invalid_argument& error) {
    std::cerr << "classify: " << error.what() << "\nSee classify --help.\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "classify: " << error.what() << '\n';
    return 1;
  }
}
