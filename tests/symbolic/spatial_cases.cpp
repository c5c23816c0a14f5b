#include "symbolic/case.h"

namespace lt::test::symbolic {
namespace {

void transposed_convolution_cases(Table& table) {
  table.on_each({{reals(N, 2, 4), reals(2, 3, 3), reals(3)},
                 {reals(2, N), reals(2, 3, M), reals(3)},
                 {reals(1, N, 4), reals(M, 3, 2), reals(3)},
                 {reals(1, 2, 4), reals(2, N, 3), reals(N)}},
                {NEAR(conv_transpose1d(x, y)), NEAR(conv_transpose1d(x, y, z, 2, 1, 1, 1, 2))});
  table.on({reals(1, N, 4), reals(N, 2, 3)}, {NEAR(conv_transpose1d(x, y, {}, 2, 0, 0, n))});
  table.on({reals(1, 2, N, M), reals(2, 1, 3, 2), reals(2)},
           {NEAR(conv_transpose2d(x, y, z, {2, 1}, {1, 0}, {1, 0}, 2))});
  table.on({reals(M, 2, N, 2, 3), reals(2, 1, 2, 2, 2)}, {NEAR(conv_transpose3d(x, y, {}, 2))});
}

void line_and_volume_cases(Table& table) {
  table.on_each({{reals(N, 2, 6)}, {reals(M, N)}},
                {SAME(max_pool1d(x, 3, 2, 1, 1, true)), NEAR(avg_pool1d(x, 3, 2, 1, true, false)),
                 NEAR(adaptive_avg_pool1d(x, 3))});
  table.on_each({{reals(N, 2, 3, 4, 3)}, {reals(2, N, 3, M)}},
                {SAME(max_pool3d(x, 2)), NEAR(avg_pool3d(x, 2, 1, 1)),
                 NEAR(adaptive_avg_pool3d(x, {2, 1, 3}))});
  table.on_each({{reals(N, 2, 3, 3, 3), reals(3, 2, 2, 2, 2), reals(3)},
                 {reals(2, N, 3, M), reals(3, 2, 2, 2, 2), reals(3)},
                 {reals(1, N, 4, 2, 2), reals(2, N, M, 1, 2), reals(2)}},
                {NEAR(conv3d(x, y)), NEAR(conv3d(x, y, z, 2, 1, {2, 1, 1}))});
}

void sampling_cases(Table& table) {
  table.on_each({{reals(N, 2, 5, 4)}, {reals(1, 1, N, M)}},
                {SAME(interpolate(x, {7, 3}, Interpolation::nearest_exact)),
                 NEAR(interpolate(x, {3, n}, Interpolation::area)),
                 NEAR(interpolate(x, {7, n}, Interpolation::bicubic)),
                 NEAR(interpolate(x, {3, n}, Interpolation::bilinear, {}, {}, true)),
                 SAME(interpolate(x, {}, Interpolation::nearest, {}, 1.5)),
                 NEAR(interpolate(x, {}, Interpolation::bilinear, {}, {0.7, 2.0}))});
  table.on({reals(1, 2, N)}, {NEAR(interpolate(x, {m}, Interpolation::linear))});
  table.on({reals(1, 1, N, 2, 3)}, {NEAR(interpolate(x, {3, m, 2}, Interpolation::trilinear))});

  table.on_each({{reals(N, 2, 3, 4), reals(M, 2, 3, 2)},
                 {reals(1, 2, N, M), reals(1, 2, 3, 2)},
                 {reals(1, N, 3, 4), reals(1, M, 2, 2)}},
                {NEAR(grid_sample(x, y)),
                 SAME(grid_sample(x, y, Interpolation::nearest, GridPadding::border)),
                 NEAR(grid_sample(x, y, Interpolation::bicubic, GridPadding::reflection, true))});
  table.on({reals(1, 2, N, 2, 3), reals(1, M, 1, 2, 3)}, {NEAR(grid_sample(x, y))});
}

}  // namespace

void spatial_cases(Table& table) {
  transposed_convolution_cases(table);
  line_and_volume_cases(table);
  sampling_cases(table);

  table.on_each({{reals(N, 2, 6), reals(3, 2, 3), reals(3)},
                 {reals(2, N), reals(3, 2, 3), reals(3)},
                 {reals(1, N, 6), reals(3, M, 2), reals(3)},
                 {reals(1, 2, 6), reals(N, 2, 3), reals(N)},
                 {reals(1, 2, kBound - 1), reals(3, 2, N), reals(3)}},
                {NEAR(conv1d(x, y)), NEAR(conv1d(x, y, z, 2, 2, 2))});
  table.on_each({{reals(N, 2, 5, 5), reals(3, 2, 3, 3), reals(3)},
                 {reals(1, 2, N, M), reals(3, 2, 3, 3), reals(3)},
                 {reals(N, 4, 6), reals(N, N, 3, 3), reals(N)},
                 {reals(1, 2, 4, N), reals(3, 2, 1, 1), reals(3)},
                 {reals(1, 1, N, 4), reals(2, 1, N, 2), reals(2)}},
                {NEAR(relu(conv2d(x, y, z, 1, 1))), NEAR(conv2d(x, y, {}, {2, 1}, 0, {1, 2}))});
  table.on_each({{reals(1, N, 4, 4), reals(N, 1, 3, 3)},
                 {reals(1, 2 * N, 3, 3), reals(3 * N, 2, 2, 2)},
                 {reals(1, kBound - 1, 3, 3), reals(kBound - 1, 1, 2, 2)}},
                {NEAR(conv2d(x, y, {}, 1, 1, 1, n))});
  table.on({reals(2, N, 5), reals(N, 1, 3)}, {NEAR(conv1d(x, y, {}, 1, 1, 1, n))});
  table.on({reals(1, 4, N, 3), reals(4, 2, 2, 2)}, {NEAR(conv2d(x, y, {}, 1, 1, 1, 2))});

  table.on_each(
      {{reals(N, 2, 5, 4)}, {reals(1, N, 5, 4)}, {reals(1, 1, N, M)}},
      {SAME(max_pool2d(x, 2)), SAME(max_pool2d(x, 3, 2, 1, {1, 2}, true)), NEAR(avg_pool2d(x, 2)),
       NEAR({avg_pool2d(x, 3, 2, 1, true), avg_pool2d(x, 3, 2, 1, true, false)}),
       NEAR(adaptive_avg_pool2d(x, 1)), NEAR(adaptive_avg_pool2d(x, {3, 2})),
       SAME(adaptive_max_pool2d(x, {3, 2})), SAME(interpolate(x, {7, 3})),
       SAME(interpolate(x, {2 * n, 5})), NEAR(interpolate(x, {7, 3}, Interpolation::bilinear)),
       NEAR(interpolate(x, {3, n}, Interpolation::bilinear, true))});
  table.on({reals(1, 2, N)}, {SAME(interpolate(x, {m})), SAME(max_pool2d(x, {1, 2}))});
  table.on({reals(1, 1, 3, 5)}, {NEAR(interpolate(x, {n, m}, Interpolation::bilinear))});
  // Many channels, and an input with gaps between its rows.
  table.on({reals(1, 32, N, 8).below(1), reals(32, 32, 3, 3).below(1)},
           {NEAR(conv2d(x, y, {}, 1, 1))});
  table.on(
      {reals(1, 2, 4, kBound), reals(3, 2, 3, 3)},
      {NEAR(conv2d(narrow(x, 3, 0, n), y, {}, 1, 1)), SAME(max_pool2d(narrow(x, 3, 0, n), 2))});
}

}  // namespace lt::test::symbolic
