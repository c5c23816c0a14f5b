# shellcheck shell=bash
# Installs what scripts/packages.txt lists, and Python environments.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

readonly by_hand="Install the equivalents of scripts/packages.txt yourself and set LT_SKIP_PACKAGES=1."

installed_version() {
  dpkg-query -W -f '${db:Status-Status} ${Version}\n' "$1" 2>/dev/null |
    awk '$1 == "installed" && !found++ { print $2 }' || true
}

offered_version() {
  LC_ALL=C apt-cache policy "$1" | awk '$1 == "Candidate:" && $2 != "(none)" && !found++ { print $2 }'
}

# suffices VERSION [MINIMUM], leaving aside Debian's epoch: the 4 of 4:12.2.0.
suffices() { [[ -n $1 ]] && dpkg --compare-versions "${1#*:}" ge "${2:-0}"; }

apt_get_as_root() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120 "$@")
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo; install these packages as root and try again"
    command=(sudo "${command[@]}")
  fi
  # Standard input may hold data for the program that runs afterwards.
  "${command[@]}" </dev/null >&2
}

# ensure_packages GROUP... Uses neither the network nor sudo when nothing is missing.
ensure_packages() {
  [[ -z ${LT_SKIP_PACKAGES:-} ]] || return 0
  command -v apt-get >/dev/null || die "only Debian and Ubuntu are set up automatically. $by_hand"

  local group package minimum
  local -A missing=()
  while read -r group package minimum; do
    if [[ " $* " == *" $group "* ]] && ! suffices "$(installed_version "$package")" "$minimum"; then
      missing[$package]=$minimum
    fi
  done <"$root/scripts/packages.txt"
  ((${#missing[@]})) || return 0

  say "Missing packages: ${!missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  apt_get_as_root update || say "apt-get update failed; going on with the lists at hand"

  local offered lacking=""
  for package in "${!missing[@]}"; do
    offered=$(offered_version "$package")
    minimum=${missing[$package]}
    suffices "$offered" "$minimum" ||
      lacking+="  $package${minimum:+ $minimum or later} (on offer: ${offered:-none})"$'\n'
  done
  [[ -z $lacking ]] || die "this distribution is too old, or its package lists are incomplete. It lacks
${lacking}Use Debian 12, Ubuntu 24.04 or later. $by_hand"

  apt_get_as_root install -y --no-install-recommends "${!missing[@]}"
}

# ensure_venv FOLDER REQUIREMENTS. A copy of the requirements marks a finished installation.
ensure_venv() {
  if cmp -s "$2" "$1/requirements.txt" && [[ -x $1/bin/python ]]; then return; fi
  ensure_packages python
  say "Installing ${2#"$root"/} in $1"
  python3 -m venv --clear "$1"
  "$1/bin/python" -m pip install --quiet --requirement "$2" >&2
  cp "$2" "$1/requirements.txt"
}
