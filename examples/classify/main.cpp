// Photos in, their likeliest classes out. The model itself is in resnet.cpp.

#include <lt/error.h>

#include <iomanip>
#include <iostream>
#include <string>

#include "classifier.h"
#include "common/model_folder.h"
#include "common/program.h"
#include "options.h"
#include "photo.h"

namespace {

void print(const std::string& photo, const classify::Prediction& prediction) {
  std::cout << photo << '\n' << std::fixed << std::setprecision(2);
  for (const auto& [name, probability] : prediction.top) {
    std::cout << std::setw(8) << 100 * probability << "%  " << name << '\n';
  }
}

/// One bad photo does not stop the others. Returns the exit status.
int run(const classify::Options& options) {
  const classify::Classifier classifier = common::with_download_hint(
      "classify", [&] { return classify::Classifier(options.model, options.top); });
  int status = 0;
  for (const std::string& photo : options.photos) {
    try {
      print(photo, classifier(classify::read_photo(photo)));
    } catch (const lt::Error& error) {
      std::cerr << "classify: " << error.what() << '\n';
      status = 1;
    }
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  return common::run_program("classify", argc, argv, classify::parse_options, classify::usage, run);
}
