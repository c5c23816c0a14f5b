#!/usr/bin/env bash
# Shows that scripts/fetch-model and scripts/run complete their own model and harm no other. They run
# in a copy of the scripts, with a made-up model and with stand-ins for curl and cmake.
set -euo pipefail

tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
cp -r "$(dirname "$0")/.." "$tree/scripts"
cd "$tree"
unset LT_MODEL_DIR
export PATH=$tree/bin:$PATH LT_SKIP_PACKAGES=1

mkdir -p bin hub/1_Pooling examples/embed build/release/bin models
for name in config.json vocab.txt 1_Pooling/config.json model.safetensors; do
  echo "the published $name" >"hub/$name"
  echo "embed tiny/$name hub/$name $(sha256sum <"hub/$name" | cut -d ' ' -f 1)"
done >scripts/models.txt

# The last two arguments are the output and the URL. $DURING is what happens meanwhile.
cat >bin/curl <<'CURL'
#!/usr/bin/env bash
url=${*: -1}
cp "${url#https://*/}" "${@: -2:1}"
eval "${DURING-}"
CURL
printf '#!/bin/sh\n' >bin/cmake
printf '#!/bin/sh\ncat models/tiny/model.safetensors\n' >build/release/bin/embed
chmod +x bin/* build/release/bin/embed
touch examples/embed/main.cpp

folder=models/tiny
fail() {
  echo "line ${BASH_LINENO[-2]}: $*"
  exit 1
}

# given COMMAND... makes a new folder, and runs the commands in it.
given() {
  rm -rf "$folder"
  mkdir "$folder"
  (cd "$folder" && for command; do eval "$command"; done)
}
published='cp -r ../../hub/* .'

contents() { find "$folder" -printf '%p %y %l\n' -type f -exec sha256sum {} \; | sort; }

expect_complete() {
  scripts/fetch-model "$@" 2>log || fail "refused: $(cat log)"
  diff -r --exclude=README.md --exclude=.DS_Store hub "$folder" || fail "not the published model"
}

# expect_untouched MESSAGE
expect_untouched() {
  local before
  before=$(contents)
  if scripts/fetch-model embed "$folder" 2>log; then fail "accepted"; fi
  grep -qF -- "$1" log || fail "said: $(cat log)"
  [[ $(contents) == "$before" ]] || fail "changed the folder"
}

expect_complete
DURING='exit 22' expect_complete serve # A whole model needs no network.
given "$published" 'rm -r 1_Pooling' 'touch README.md .DS_Store'
expect_complete embed "$folder/"

given "$published" 'echo mine >model.safetensors' 'rm vocab.txt'
expect_untouched 'model.safetensors is damaged or belongs to another model'
given "$published" 'echo mine >1_Pooling/config.json'
expect_untouched 'scripts/fetch-model embed NEW_FOLDER'
given 'ln -s /absent/weights model.safetensors'
expect_untouched 'model.safetensors is damaged or belongs to another model'
for other in pytorch_model.bin model-00001-of-00002.safetensors 'my model/weights.pt'; do
  given "$published" 'rm model.safetensors' "install -D /dev/null '$other'"
  expect_untouched "$other may belong to another model"
done
given 'mkdir -p ../other' 'ln -s ../other 1_Pooling'
expect_untouched '1_Pooling may belong to another model'

given "$published" 'rm -r 1_Pooling model.safetensors'
# shellcheck disable=SC2016  # The stand-in for curl expands these.
{
  DURING='[[ $url != *.safetensors ]]' expect_untouched 'cannot download'
  DURING='echo noise >>"${@: -2:1}"' expect_untouched 'wrong SHA-256'
}
if DURING="echo mine >$folder/model.safetensors" scripts/fetch-model 2>log; then fail "accepted"; fi
[[ $(cat "$folder/model.safetensors") == mine && ! -e $folder/1_Pooling ]] || fail "mixed two models"

before=$(contents)
[[ $(scripts/run embed 2>log) == mine ]] || fail "did not run the user's model: $(cat log)"
[[ $(contents) == "$before" ]] || fail "changed the folder"
given "$published" 'rm -r 1_Pooling'
[[ $(DURING='exit 6' scripts/run embed 2>log) == the\ published* ]] || fail "needed the network"
given
if DURING='exit 6' scripts/run embed 2>log; then fail "ran without a model"; fi
[[ $(scripts/run embed 2>log) == the\ published* ]] || fail "did not download: $(cat log)"
