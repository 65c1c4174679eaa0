#!/bin/bash
# Runs the applier's tests with the other bash and coreutils that we support, installing them if need be.
# `npm test` has this machine's own. Arguments go to mocha.
set -euo pipefail

# shellcheck source=test/shells/install.sh
source "$(dirname "$0")/install.sh"

# run_with FOLDERS BASH COREUTILS MOCHA-ARGUMENT…: fails unless the folders give that bash and those coreutils.
run_with() {
  local PATH=$1:$PATH versions
  versions="$(bash --version) $(cp --version)"
  [[ $versions == *"version $2."*"($3 coreutils)"* ]] || { echo "Expected bash $2 and $3 coreutils, but found: $versions" >&2; return 1; }
  echo "=== bash $2, $3 coreutils"
  npx mocha --no-parallel "${@:4}"
}

# A fault takes a tool's place, so the longest sweeps test only the shell. The model's first runs reach every exit code.
only_the_shell='only the shell doing the work|recovery from any crash|at any step of (undo|the migration)'
export MODEL_RUNS=${MODEL_RUNS:-8}

# Side by side, each with its report in one piece.
log=$(mktemp)
trap 'rm -f "$log"' EXIT
run_with "$rust_coreutils/tools" 5.2 uutils --invert --grep "$only_the_shell" "$@" &>"$log" &
code=0
run_with "$old_bash/tools" 4.4 GNU "$@" || code=1
wait $! || code=1
cat "$log"
exit "$code"
