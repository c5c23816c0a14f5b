#include "symbolic/case.h"

namespace lt::test::symbolic {

void signal_cases(Table& table) {
  table.on_each({{reals(N, 6, 2)}, {reals(3, N, 2)}, {reals(N, M, 2).as(f64)}},
                {SAME({fft(x), ifft(x)}), SAME({fft(x, n, 0), ifft(x, 8)}),
                 SAME({rfft(x, {}, 1), rfft(x, 5, 0)})});
  table.on_each({{reals(N, 4, 2)}, {reals(3, N, 2)}},
                {SAME(irfft(x)), SAME(irfft(x, m)), SAME(irfft(x, 7, 0))});
  table.on({reals(4, N + 1)}, {SAME(fft(x))});
  table.on({}, {SAME({hann_window(n), hann_window(n, false, f64)})});

  table.on_each({{reals(N, 20), reals(8)}, {reals(N), reals(6)}, {reals(2, 20), reals(N)}},
                {SAME(stft(x, 8, 3, y)), SAME(stft(x, 8, m, y, false))});
  table.on({reals(20), reals(N)}, {SAME(stft(x, n, 4, y))});
  table.on_each({{reals(N, 5, 3, 2), reals(8).in(1, 2)}, {reals(5, N, 2), reals(8).in(1, 2)}},
                {NEAR(istft(x, 8, 3, y)), NEAR(istft(x, 8, m, y, false))});
  table.on({reals(9, 3, 2), reals(N).in(1, 2)}, {NEAR(istft(x, 16, 3, y))});
  table.on({reals(N + 1, 3, 2), reals(2 * N).in(1, 2)}, {NEAR(istft(x, 2 * n, n, y))});
}

}  // namespace lt::test::symbolic
