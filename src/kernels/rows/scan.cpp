#include <type_traits>

#include "kernels/rows/for_each_row.h"

namespace lt::kernels {

void scan(const Rows& rows, bool multiply, void* out, int threads) {
  const std::int64_t length = rows.sizes.back();
  const std::int64_t stride = rows.x.strides.back();
  for_each_row(rows, 2, threads, [&]<class T>(const T* in, std::int64_t row) {
    using Total = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
    T* results = static_cast<T*>(out) + (row * length);
    Total total = multiply ? 1 : 0;
    for (std::int64_t i = 0; i < length; ++i) {
      const auto next = static_cast<Total>(in[i * stride]);
      total = multiply ? total * next : total + next;
      results[i] = static_cast<T>(total);
    }
  });
}

}  // namespace lt::kernels
