// What it costs to import a BERT model from ONNX rather than to write it by hand.

#include <lt/lt.h>

#include <cstdint>
#include <exception>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <string>

#include "bert.h"
#include "timings.h"

namespace {

void compare(const lt::Function& written, const lt::Function& imported, const lt::Shape& shape) {
  const lt::Tensor ids = lt::randint(0, 1000, shape);
  const lt::Tensor mask = lt::ones(shape, lt::i64);
  const lt::Tensor types = lt::zeros(shape, lt::i64);
  lt::eval({ids, mask, types});

  bench::Timings by_hand;
  bench::Timings by_import;
  const std::int64_t waits_before = lt::metrics().host_syncs;
  for (int turn = 0; turn < 25; ++turn) {
    by_hand.take_turn([&] { written({ids, mask}); });
    by_import.take_turn([&] { imported({ids, mask, types}); });
  }
  const std::int64_t waits = lt::metrics().host_syncs - waits_before;
  const lt::Tensor difference = written({ids, mask})[0] - imported({ids, mask, types})[0];
  std::cout << std::setprecision(3) << to_string(shape) << ": by hand " << by_hand.median() * 1e3
            << " ms, imported " << by_import.median() * 1e3 << " ms, ratio "
            << by_import.median() / by_hand.median() << ", waits " << waits
            << ", largest difference " << abs(difference).amax().item<double>() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: lt_imported THREADS HUGGING_FACE_FOLDER MODEL.onnx\n";
    return 2;
  }
  lt::set_num_threads(std::stoi(argv[1]));
  const std::filesystem::path folder = argv[2];
  const embed::Config config = embed::read_config(folder / "config.json");
  const embed::Bert bert(config, folder / "model.safetensors");
  const lt::Spec tokens{lt::i64, {lt::Dim::up_to(64), lt::Dim::up_to(config.positions)}};
  const lt::Function written = lt::compile(
      [&](const lt::Tensor& ids, const lt::Tensor& mask) { return bert(ids, mask != 0); },
      {tokens, tokens});
  const lt::Function imported = lt::OnnxModel(argv[3]).compile();
  for (const lt::Shape& shape : {lt::Shape{1, 16}, lt::Shape{1, 128}, lt::Shape{8, 128}})
    compare(written, imported, shape);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "lt_imported: " << error.what() << '\n';
  return 1;
}
