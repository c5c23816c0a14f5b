# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # Source common.sh first. The variable is for other scripts.
# The models of the examples, as scripts/models.txt lists them.

# Holds a folder for each model.
model_dir=${LT_MODEL_DIR:-$root/models}

# model_files EXAMPLE prints its lines, or for "" those of all.
model_files() {
  local example=$1
  [[ $example != serve ]] || example=embed # It serves that example's model.
  awk -v example="$example" '/^[^#]/ && (example == "" || $1 == example)' "$root/scripts/models.txt"
}

# model_folder EXAMPLE prints where that example looks for its model by default.
model_folder() {
  printf '%s\n' "$model_dir/$(model_files "$1" | sed -n '1s|^[^ ]* \([^/]*\)/.*|\1|p')"
}
