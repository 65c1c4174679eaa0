#!/bin/bash
# run.sh FILE-OR-PATTERN… [MOCHA-OPTION…]
# Runs the lab's files side by side. Each has network and mount namespaces of its own, so that no link, address or mount
# of its is ever seen by another, or by this machine.
set -euo pipefail

# These start first, so that none of them is left running alone at the end.
longest=(killed fleet-engine pool-reboots pool-faults rollout join boot units)

# run_file MOCHA-ARGUMENT…
run_file() {
  # Node reads its extra CAs only as it starts, so the stand-in for Azure gets its certificate here.
  # shellcheck disable=SC2016
  NODE_EXTRA_CA_CERTS=/run/azure.crt unshare --net --mount bash -ec '
    mount -t tmpfs tmpfs /run
    ip link set lo up
    openssl req -x509 -newkey ed25519 -nodes -keyout /run/azure.key -out /run/azure.crt -subj /CN=azure \
      -addext subjectAltName=IP:127.0.0.1 2>/dev/null
    exec node_modules/.bin/mocha --no-parallel "$@"' - "$@"
}

# Prints a file's report in one piece, once it has ended.
report_file() {
  local log=$logs/${1##*/} TIMEFORMAT="--- $1: %0R seconds"
  { time run_file "$@"; } &>"$log" || echo "$1" >>"$logs/failed"
  flock "$logs" cat "$log"
}

# run_queue FILE…: as many at a time as there are processors.
run_queue() {
  local file
  for file; do
    while (($(jobs -pr | wc -l) >= $(nproc))); do sleep 1; done
    report_file "$file" "${options[@]}" &
  done
  wait
}

files=()
while (($# > 0)) && [[ $1 != -* ]]; do
  mapfile -t -O "${#files[@]}" files < <(compgen -G "$1" || echo "$1")
  shift
done
options=("$@")
((${#files[@]} > 0)) || { echo 'Name the files to run, such as test/lab/drain.test.ts.' >&2; exit 1; }

bash "$(dirname "$0")/install.sh"
if ((${#files[@]} == 1)); then
  run_file "${files[0]}" "${options[@]}"
  exit
fi

# On a new machine, a file that runs the engine waits for Pulumi's build. So those have a queue of their own.
with_engine=() without_engine=()
while read -r file; do
  if [[ " ${files[*]} " != *" $file "* ]]; then
    continue
  elif grep -qs 'support/stack"' "$file"; then
    with_engine+=("$file")
  else
    without_engine+=("$file")
  fi
done < <({ printf 'test/lab/%s.test.ts\n' "${longest[@]}"; printf '%s\n' "${files[@]}"; } | awk '!seen[$0]++')

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
run_queue "${with_engine[@]}" &
run_queue "${without_engine[@]}" &
wait
if [[ -e $logs/failed ]]; then
  sed 's/^/--- failed: /' "$logs/failed"
  exit 1
fi
