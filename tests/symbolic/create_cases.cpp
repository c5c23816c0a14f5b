#include "symbolic/case.h"

namespace lt::test::symbolic {

void create_cases(Table& table) {
  table.on({}, {SAME(zeros({n, 3})), SAME(ones({3, n}, i32)), SAME(zeros({n, m}, boolean)),
                SAME(ones({n - 1})), SAME(full({n}, 2.5)), SAME(full({2, n}, n)),
                SAME(full({}, 2 * n + 1, f16)), SAME(full({2}, 10 * n, i8))});
  table.on({}, {SAME(arange(0, n)), SAME(arange(n, 20)), SAME(arange(n, m)), SAME(arange(0, n, 3)),
                SAME(arange(n, 0, -2)), SAME(arange(0, 40, n)), SAME(arange(40, 0, -n)),
                SAME(arange(n, 3 * n, n + 1)), SAME(arange(0, n, 1, f32)), SAME(arange(0, n, 0.5)),
                SAME(arange(0.5, n + 1))});
  table.on({}, {SAME(linspace(-1, 2, n)), SAME(linspace(0, 100, n, i64)),
                SAME(linspace(3, 1, n + 1, f64)), SAME(eye(n)), SAME(eye(n, 3)),
                SAME(eye(3, n, i32)), SAME(eye(n, m))});
  table.on({reals(N, 2)},
           {SAME(full_like(x, 3)), SAME(full_like(x, n)), SAME({zeros_like(x), ones_like(x, i32)}),
            SAME(x + from_bytes(std::vector(2, std::byte{3}), u8, {2}))});
  table.on({}, {SAME(from_bytes(std::vector(kBound, std::byte{3}), u8, {n}))});

  // Arithmetic on sizes must round and fail as that on numbers does.
  table.on({}, {SAME({full({}, (n - 5) / 3), full({}, (n - 5) % 3), full({}, min(n, m)),
                      full({}, max(n - m, 2)), full({}, n * m)}),
                SAME({full({}, (m - 5) / n), full({}, (m - 5) % n)}), SAME(ones({n / 2, n % 3}))});
}

}  // namespace lt::test::symbolic
