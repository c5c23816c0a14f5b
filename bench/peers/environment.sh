# shellcheck shell=bash
# What bench/compare and bench/neighbours share: the peers' installation, and running a script in it.

# shellcheck source=scripts/lib/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/packages.sh"

peers=$cache/peers
requirements=$root/bench/peers/requirements.txt

ensure_peers() {
  if [[ -d $peers/conda-meta ]] && "$peers/bin/python" - "$requirements" <<'PYTHON'; then return; fi
import importlib.util, sys
sys.exit(not all(importlib.util.find_spec(name) for name in open(sys.argv[1]).read().split()))
PYTHON
  # conda-forge comes first for its CPU build of PyTorch: pip's brings gigabytes of CUDA.
  if [[ -f $peers/pyvenv.cfg ]] || ! command -v micromamba >/dev/null; then
    ensure_venv "$peers" "$requirements"
    return
  fi
  local packages action=create
  [[ ! -d $peers/conda-meta ]] || action=install
  mapfile -t packages < <(sed 's/^torch$/pytorch-cpu/' "$requirements")
  micromamba "$action" --yes --prefix "$peers" --channel conda-forge python=3.12 "${packages[@]}" >&2
}

# run_with_peers SCRIPT TARGETS [ARGUMENT...], where TARGETS names the programs that it needs.
run_with_peers() {
  local script=$1 targets target
  read -ra targets <<<"$2"
  shift 2
  if [[ " $* " == *" --help "* || " $* " == *" -h "* ]]; then
    usage
    exit
  fi
  ensure_packages build
  ensure_peers
  for target in "${targets[@]}"; do build release "$target"; done
  export TORCHINDUCTOR_CACHE_DIR=$cache/inductor
  exec "$peers/bin/python" -E -s "$root/bench/peers/$script" --programs "$root/build/release/bin" "$@"
}
