#include <cmath>
#include <limits>

#include "kernels/select/select.h"
#include "kernels/select/vector_loops.h"
#include "kernels/system/memory.h"
#include "kernels/system/run_context.h"

namespace lt::kernels {
namespace {

template <class T>
void suppress_as(std::span<const T> boxes, double threshold, bool* keep) {
  // Round the threshold down to a T. Exactly the same ratios exceed both, so the comparison can be
  // done in T.
  auto limit = static_cast<T>(threshold);
  if (limit > threshold) limit = std::nextafter(limit, -std::numeric_limits<T>::infinity());

  const std::int64_t count = std::ssize(boxes) / 4;
  const Block storage(5 * count * sizeof(T));
  BoxColumns<T> kept{storage.data<T>(), count};
  for (std::int64_t i = 0; i < count; ++i) {
    throw_if_stopped();
    const T* box = &boxes[4 * i];
    T* place = kept.data + kept.count++;
    for (int k = 0; k < 4; ++k) place[k * count] = box[k];
    place[4 * count] = (box[2] - box[0]) * (box[3] - box[1]);
    keep[i] = !last_overlaps(kept, limit);
    if (!keep[i]) --kept.count;
  }
}

}  // namespace

void suppress(const Dense& boxes, double threshold, bool* keep) {
  boxes.dtype == f32 ? suppress_as(boxes.as<float>(), threshold, keep)
                     : suppress_as(boxes.as<double>(), threshold, keep);
}

double suppress_working_bytes(double coordinates) { return coordinates / 4 * 5 * sizeof(double); }

}  // namespace lt::kernels
