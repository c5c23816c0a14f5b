#!/usr/bin/env bash
# Shows that scripts/check-includes accepts each right include and rejects each wrong one.
set -euo pipefail

check=$(dirname "$0")/../check-includes
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

mkdir -p "$tree"/{include/lt/ops,serving,cli,examples,bench,src/{io,onnx,ops,record,passes,kernels,base,new}} \
  "$tree"/src/{runtime/process,device/opencl,ir/{size,loop,graph,plan}}
touch "$tree"/include/lt/{lt,tensor,dtype,driver,ops/nn}.h "$tree"/src/{ir/graph/graph,base/half}.h \
  "$tree"/src/{ops,record,runtime,runtime/process,passes,device,kernels,ir/{size,loop}}/any.h
echo '#include "ir/graph/graph.h"' >"$tree/src/ir/plan/plan.h"

status=0
while read -r expected file header; do
  echo "#include $header" >"$tree/$file"
  if output=$("$check" "$tree" 2>&1); then
    verdict=accept
  elif [[ $output == "$file:1: "* ]]; then
    verdict=reject
  else
    verdict="crash ($output)"
  fi
  if [[ $verdict != "$expected" ]]; then
    echo "#include $header in $file: expected $expected, got $verdict"
    status=1
  fi
  rm "$tree/$file"
done <<'CASES'
accept include/lt/a.h <vector>
accept include/lt/a.h <lt/tensor.h>
accept include/lt/eigen.h <Eigen/Core>
reject include/lt/a.h <Eigen/Core>
reject include/lt/a.h <unistd.h>
reject include/lt/a.h "base/half.h"
accept src/io/a.cpp <lt/ops/nn.h>
reject src/io/a.cpp "base/half.h"
reject src/onnx/a.cpp "record/any.h"
reject cli/a.cpp "base/half.h"
accept src/ops/a.cpp "runtime/any.h"
reject src/ops/a.cpp "kernels/any.h"
reject src/ops/a.cpp "passes/any.h"
accept src/record/a.cpp "runtime/process/any.h"
reject src/record/a.cpp "runtime/any.h"
reject src/record/a.cpp "passes/any.h"
accept src/runtime/a.cpp "record/any.h"
accept src/runtime/a.cpp "device/any.h"
reject src/runtime/a.cpp "ops/any.h"
reject src/runtime/a.cpp <lt/ops/nn.h>
accept src/passes/a.cpp "ir/graph/graph.h"
reject src/passes/a.cpp "runtime/any.h"
reject src/passes/a.cpp "../runtime/any.h"
accept src/device/a.cpp "kernels/any.h"
reject src/device/a.cpp "passes/any.h"
accept src/device/opencl/a.cpp <lt/driver.h>
reject src/device/opencl/a.cpp "device/any.h"
accept src/kernels/a.cpp "base/half.h"
accept src/kernels/a.cpp <hwy/highway.h>
reject src/kernels/a.cpp "ir/graph/graph.h"
reject src/kernels/a.cpp "ir/plan/plan.h"
accept src/ir/graph/a.cpp <lt/dtype.h>
reject src/ir/graph/a.cpp <lt/tensor.h>
reject src/ir/graph/a.cpp <kernels/any.h>
reject src/ir/graph/a.cpp "ir/plan/plan.h"
accept src/ir/loop/a.cpp "ir/size/any.h"
reject src/ir/loop/a.cpp "ir/graph/graph.h"
reject src/ir/size/a.cpp "ir/loop/any.h"
reject src/base/a.cpp "ir/size/any.h"
reject src/new/a.cpp <vector>
accept examples/a.cpp <lt/lt.h>
reject examples/a.cpp "base/half.h"
reject bench/a.cpp "../src/kernels/any.h"
CASES

touch "$tree"/src/io/{1..30}.h
"$check" "$tree" || status=1
touch "$tree/src/io/31.h"
if [[ $("$check" "$tree" 2>&1) != 'src/io: it has 31 files'* ]]; then
  echo "a folder of 31 files was accepted"
  status=1
fi
exit "$status"
