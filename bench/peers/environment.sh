# shellcheck shell=bash
# What bench/compare and bench/neighbours share: the peers' installation, and running a script in it.

# shellcheck source=scripts/lib/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/packages.sh"

peers=$cache/peers
requirements=$root/bench/peers/requirements.txt

ensure_peers() {
  if [[ -d $peers/conda-meta ]] && "$peers/bin/python" - "$requirements" <<'PYTHON'; then return; fi
import importlib.util, sys
names = (line.partition("==")[0] for line in open(sys.argv[1]).read().split())
sys.exit(not all(map(importlib.util.find_spec, names)))
PYTHON
  # conda-forge comes first for its CPU build of PyTorch: pip's brings gigabytes of CUDA.
  if [[ -f $peers/pyvenv.cfg ]] || ! command -v micromamba >/dev/null; then
    ensure_venv "$peers" "$requirements"
    return
  fi
  local packages action=create
  [[ ! -d $peers/conda-meta ]] || action=install
  mapfile -t packages < <(sed -e 's/^torch$/pytorch-cpu/' -e '/^openvino/d' "$requirements")
  micromamba "$action" --yes --prefix "$peers" --channel conda-forge python=3.12 pip "${packages[@]}" >&2
  # OpenVINO is its makers' build, from PyPI. It needs only NumPy, which pip must not replace.
  "$peers/bin/python" -m pip install --quiet --no-deps "$(grep ^openvino "$requirements")" >&2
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
  ensure_packages build bench
  ensure_peers
  for target in "${targets[@]}"; do build release "$target"; done
  export TORCHINDUCTOR_CACHE_DIR=$cache/inductor
  exec "$peers/bin/python" -E -s "$root/bench/peers/$script" --programs "$root/build/release/bin" "$@"
}
