#!/bin/bash
# What Azure's Run Command runs. It feeds its input to a bash that Azure cannot kill, and prints a piece of the result.
#
# The arguments are the run's id, this command's nonce, where the piece starts, and the time after which no run may start.
# AKS_BOOTSTRAP_INPUT_* hold the input, packed, and AKS_BOOTSTRAP_PAD a one-time pad as long as a piece.
# A second command for the same run starts nothing, so a kill or a long result only takes another.

run_id=$1 nonce=$2 offset=$3 expiry=$4
runs=/run/aks-bootstrap-commands
export LC_ALL=C
umask 077

# Both are secret, so they leave the environment before any program is started.
input='' pad=$AKS_BOOTSTRAP_PAD
for name in "${!AKS_BOOTSTRAP_INPUT_@}"; do
  input+=${!name}
done
unset "${!AKS_BOOTSTRAP_@}"

say() {
  echo "#aks-bootstrap-command $nonce $*"
}

# The result is the exit code, the standard error in base64, and the standard output.
work() {
  base64 -d | gzip -d | (cd / && umask 022 && bash -s) >stdout 2>stderr
  { echo $?; base64 -w 0 stderr; echo; cat stdout; } | gzip | base64 -w 0 | tr -d = >draft && mv draft result
  rm -f stdout stderr
}

# Azure kills our process group, so the work gets a session of its own. It holds the folder's lock until it ends.
start_run() {
  local folder
  for folder in "$runs"/*/; do
    [[ -d $folder ]] && flock -n "$folder" rm -rf "$folder"
  done
  mkdir -p "$runs/$run_id" && cd "$runs/$run_id" || return
  printf %s "$input" | setsid flock -o . bash -c "$(declare -f work); work" &>/dev/null
}

# Azure keeps what we print, and shows it to anyone who may read the scale set. A failed script's output may hold a
# secret, and not every image has openssl.
encipher() {
  local -A value_of
  local digits=({A..Z} {a..z} {0..9} + /) at text=''
  for at in "${!digits[@]}"; do
    value_of[${digits[at]}]=$at
  done
  for ((at = 0; at < ${#1}; at++)); do
    text+=${digits[(${value_of[${1:at:1}]} + ${value_of[${pad:at:1}]}) % 64]}
  done
  echo "$text"
}

say started
if [[ $input && ! -d $runs/$run_id ]]; then
  # A command that was left behind runs again after a reimage.
  (($(date +%s) < expiry)) || { say expired && exit; }
  start_run
fi
if ! result=$(cd "$runs/$run_id" && flock . cat result); then
  say lost
  exit
fi
say result "${#result}" "$(encipher "${result:offset:${#pad}}")"
((offset + ${#pad} < ${#result})) || rm "$runs/$run_id/result"
