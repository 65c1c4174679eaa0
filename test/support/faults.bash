# Loaded through BASH_ENV. Counts the applier's steps, and makes one of them go wrong.
#   FAULT_LOG    a file that gets one line for each step
#   FAULT_STEPS  a pattern for the steps that count; by default, all
#   FAULT_AT     the step to strike, from 1
#   FAULT        kill: the whole process group; kill-self: just this subshell; fail: this step;
#                fail-on: this step and every later one; power: stop FAULT_DISK by the xfs_io command
#                FAULT_SHUTDOWN, and kill; archive: strike nothing, and save before each step what a kill would
#                leave of FAULT_ROOT, as FAULT_LOG.NUMBER
# shellcheck shell=bash

fault_step() {
  local steps IFS=' '
  # Matching with =~ would overwrite the applier's own BASH_REMATCH.
  # shellcheck disable=SC2053
  [[ $* == ${FAULT_STEPS:-*} ]] || return 0
  echo "$*" >>"$FAULT_LOG"
  mapfile steps <"$FAULT_LOG"
  [[ $FAULT != archive ]] || tar --sort=name --mtime=@0 -cf "$FAULT_LOG.${#steps[@]}" -C "$FAULT_ROOT" .
  ((${#steps[@]} == FAULT_AT)) || [[ $FAULT == fail-on && ${#steps[@]} -gt $FAULT_AT ]] || return 0
  case $FAULT in
    kill) kill -9 0 ;;
    kill-self) kill -9 "$BASHPID" ;;
    power) xfs_io -x -c "$FAULT_SHUTDOWN" "$FAULT_DISK" && kill -9 0 ;;
  esac
  echo "$1: injected error" >&2
  return 1
}

for tool in install mkdir rmdir ln cp chmod chown sync sha256sum stat sort base64 timeout; do
  eval "$tool() { fault_step $tool \"\$@\" && command $tool \"\$@\"; }"
done

# Each file that is removed from the node is a step of its own.
rm() {
  [[ $1$2 == -f-- ]] || { fault_step rm "$@" && command rm "$@"; return; }
  local file code=0
  for file in "${@:3}"; do
    fault_step rm -f "$file" && command rm -f -- "$file" || code=1
  done
  return "$code"
}

# Each rename is a step of its own, as it is to the kernel.
mv() {
  [[ $1 == -ft ]] || { fault_step mv "$@" && command mv "$@"; return; }
  local file code=0
  for file in "${@:4}"; do
    fault_step mv "$file" && command mv -ft "$2" -- "$file" || code=1
  done
  return "$code"
}
