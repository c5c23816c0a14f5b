#pragma once

#include "device/gpu/kernels/loop_kernel.h"

namespace lt::gpu {

/// The loop that follows a primitive. A kernel of ours calls it on each element, in place of
/// storing that. After a library's kernel it runs on its own.
struct Epilogue {
  explicit Epilogue(const lt_primitive& primitive)
      : apart(*primitive.epilogue),
        fused(write_epilogue(apart.loop(), primitive.result, primitive.type)) {}

  LoopKernel apart;
  LoopSource fused;
};

}  // namespace lt::gpu
