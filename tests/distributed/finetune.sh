#!/usr/bin/env bash
# Usage: finetune.sh PROGRAM DEFAULT_MODEL_FOLDER MPIRUN...
#
# Kills one of two ranks, resumes with three, and expects what one process gets without a stop. The
# last batch of an epoch has one sentence, so most ranks have none of it.
set -euo pipefail

[[ -f ${LT_MODEL_DIR:-$2}/all-MiniLM-L6-v2-onnx/model.onnx ]] || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
train=("$1" --epochs 3 --batch 21 'Where is my parcel?')
mpirun=("${@:3}")
fail() { echo "$1" && tail "$work"/*.log && exit 1; }

"${train[@]}" --output "$work/alone" >"$work/alone.log"

"${mpirun[@]}" -n 2 "${train[@]}" --output "$work/ranks" >"$work/killed.log" 2>&1 &
launcher=$!
until [[ -f $work/ranks/checkpoint.safetensors ]]; do
  kill -0 "$launcher" || fail "there was no checkpoint"
  sleep 0.02
done
read -ra ranks < <(cat /proc/"$launcher"/task/*/children && echo)
kill -KILL "${ranks[1]}"
! wait "$launcher" || fail "a killed rank went unnoticed"

! "${train[@]}" --seed 1 --output "$work/ranks" >"$work/other.log" 2>&1 || fail "another run has resumed"
grep -q 'other data or options' "$work/other.log" || fail "the cause was not named"

"${mpirun[@]}" -n 3 "${train[@]}" --output "$work/ranks" >"$work/resumed.log"
grep -q '^Resumed at step' "$work/resumed.log" || fail "it has started again"
[[ ! -e $work/ranks/checkpoint.safetensors ]] || fail "the checkpoint is left"
# The last loss and the prediction's probability, which have three decimals.
figures() { awk '/^Epoch 3/ { printf "%s ", $4 + 0 } /^delivery\t/ { print $2 }' "$work/$1.log"; }
echo "$(figures alone) $(figures resumed)" |
  awk '{ exit !(NF == 4 && ($1 - $3) ^ 2 < 3e-6 && ($2 - $4) ^ 2 < 3e-6) }' || fail "the results differ"
