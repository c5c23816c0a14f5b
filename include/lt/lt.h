#pragma once

// The whole C++ API.

#include <lt/compile.h>
#include <lt/control_flow.h>
#include <lt/device.h>
#include <lt/distributed.h>
#include <lt/exchange.h>
#include <lt/explain.h>
#include <lt/gguf.h>
#include <lt/grad.h>
#include <lt/io.h>
#include <lt/onnx.h>
#include <lt/ops/create.h>
#include <lt/ops/dynamic.h>
#include <lt/ops/elementwise.h>
#include <lt/ops/in_place.h>
#include <lt/ops/index.h>
#include <lt/ops/linalg.h>
#include <lt/ops/loss.h>
#include <lt/ops/move.h>
#include <lt/ops/nn.h>
#include <lt/ops/random.h>
#include <lt/ops/recurrent.h>
#include <lt/ops/reduce.h>
#include <lt/ops/signal.h>
#include <lt/ops/sort.h>
#include <lt/ops/spatial.h>
#include <lt/ops/view.h>
#include <lt/optim.h>
#include <lt/precision.h>
#include <lt/quantized.h>
#include <lt/report.h>
#include <lt/runtime.h>
#include <lt/tensor.h>
#include <lt/version.h>
