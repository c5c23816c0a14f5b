#include <lt/lt.h>

#include <cstdint>
#include <exception>
#include <iomanip>
#include <iostream>
#include <utility>
#include <vector>

#include "frame.h"
#include "postprocess.h"

namespace {

void print_detections(const std::vector<lt::Tensor>& results) {
  const auto boxes = results[0].to_vector<float>();
  const auto scores = results[1].to_vector<float>();
  const auto classes = results[2].to_vector<std::int64_t>();
  const auto counts = results[3].to_vector<std::int64_t>();

  for (std::size_t i = 0; i < scores.size(); ++i) {
    std::cout << std::setw(9) << detect::class_names[classes[i]] << std::fixed
              << std::setprecision(3) << std::setw(7) << scores[i] << "  at"
              << std::setprecision(0);
    for (int edge = 0; edge < 4; ++edge) std::cout << std::setw(4) << boxes[4 * i + edge];
    std::cout << '\n';
  }
  std::cout << "  In all:";
  for (std::size_t i = 0; i < counts.size(); ++i) {
    std::cout << (i == 0 ? " " : ", ") << detect::class_names[i] << ' ' << counts[i];
  }
  std::cout << "\n\n";
}

}  // namespace

int main() try {
  const lt::Function postprocess = detect::compile_postprocess();

  std::uint32_t seed = 0;
  for (const auto& [anchors, objects] : {std::pair{2100, 3}, {8400, 0}, {25'200, 10}}) {
    const detect::Frame frame = detect::synthetic_frame(anchors, objects, ++seed);
    std::cout << "A frame of " << anchors << " anchors and " << objects << " objects\n";
    print_detections(postprocess({frame.boxes, frame.class_scores}));
  }
  std::cout << "The most that a call can need: " << postprocess.max_bytes() << " bytes\n"
            << "Compiles for all frames: " << lt::metrics().compiles << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
