#!/bin/bash
# Installs the other bash and coreutils that we support, once, into a cache. The first run takes minutes, for Cargo.
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pulumi-aks-bootstrap
old_bash=$cache/bash-4.4.18
# The release in Ubuntu 25.10.
rust_coreutils=$cache/uutils-0.2.2
tools=(base64 cat chmod chown cp env head install ln mkdir mv readlink rm rmdir sleep sort stat sync tail timeout)

install_bash() {
  [[ -e $old_bash/tools/bash ]] && return
  rm -rf "$old_bash"
  micromamba create -qy -p "$old_bash" -c conda-forge bash=4.4.18
  mkdir "$old_bash/tools"
  ln -s ../bin/bash "$old_bash/tools"
}

install_coreutils() {
  [[ -e $rust_coreutils/tools/sha256sum ]] && return
  rm -rf "$rust_coreutils"
  # Lightly optimised, which builds in a few minutes.
  CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_OPT_LEVEL=1 CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 \
    cargo install --quiet --locked --root "$rust_coreutils" --no-default-features --features "${tools[*]} hashsum" coreutils@0.2.2
  mkdir "$rust_coreutils/tools"
  for tool in "${tools[@]}" sha256sum; do
    ln -s ../bin/coreutils "$rust_coreutils/tools/$tool"
  done
}

mkdir -p "$cache"
install_bash
install_coreutils
