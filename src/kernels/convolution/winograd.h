#pragma once

#include "kernels/convolution/convolution.h"
#include "kernels/matmul/matmul.h"

namespace lt::kernels {

/// The side of the output tiles with which Winograd's method pays, given filters that are
/// transformed once: 4, 2, or 0 if it does not.
int winograd_tile(const Convolution& problem);

/// Without panels if a weight is too large for the transforms, or not finite.
PackedMatrix winograd_filters(const Convolution& problem, int tile, int threads);

/// False if the same holds for the input. The result is then still to be computed.
bool winograd(const Convolution& problem, int tile, const PackedMatrix& filters, int threads);

/// The most that this allocates for each image under way, given the larger number of channels and
/// the result's size.
double winograd_working_bytes(double channels, double height, double width);

}  // namespace lt::kernels
