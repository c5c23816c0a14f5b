#pragma once

// Toom and Cook's construction of the three matrices with which `Tile` outputs of a 3-tap
// correlation are `output * ((filter * g) x (input * d))`, with x element by element.

#include <array>

namespace lt::kernels {

template <int Tile>
struct WinogradMatrices {
  static constexpr int kSide = Tile + 2;

  constexpr WinogradMatrices() {
    // The interpolation points, after which comes infinity. These give several times less rounding
    // error than the usual 0, 1, -1, 2 and -2.
    constexpr std::array<double, 5> kPoints =
        Tile == 2 ? std::array<double, 5>{0, 1, -1}
                  : std::array<double, 5>{0, 0.625, -0.625, 1.5, -1.5};
    for (int i = 0; i < kSide; ++i) {
      // The polynomial whose roots are the other points, and its value at this one.
      input[i][0] = 1;
      double value = 1;
      for (int other = 0; other + 1 < kSide; ++other) {
        if (other == i) continue;
        for (int j = kSide - 1; j >= 0; --j)
          input[i][j] = (j > 0 ? input[i][j - 1] : 0) - (kPoints[other] * input[i][j]);
        if (i + 1 < kSide) value *= kPoints[i] - kPoints[other];
      }
      double power = 1;
      for (int j = 0; j < 4 && i + 1 < kSide; power *= kPoints[i], ++j) {
        if (j < 3) filter[i][j] = power / value;
        if (j < Tile) output[j][i] = power;
      }
    }
    filter[kSide - 1][2] = output[Tile - 1][kSide - 1] = 1;
  }

  std::array<std::array<double, kSide>, kSide> input{};
  std::array<std::array<double, 3>, kSide> filter{};
  std::array<std::array<double, kSide>, Tile> output{};
};

}  // namespace lt::kernels
