# Acting on units, inside a transaction and on the way back from one.

# running_units PATTERN…: prints the name of each unit that runs, or is trying to.
running_units() {
  local IFS=$'\n' lines line
  lines=$(call_systemd list-units --full --plain --no-legend --state=active,activating,reloading -- "$@") || return
  for line in $lines; do echo "${line%% *}"; done
}

# `systemctl stop` fails on a unit that is not loaded, so what counts is that none is left running.
stop_units() {
  (($#)) || return 0
  local running
  call_systemd -q stop -- "$@" 2>/dev/null
  call_systemd reset-failed -- "$@" 2>/dev/null
  running=$(running_units "$@") && [[ ! $running ]]
}

# start_units VERB UNIT…. The reset clears systemd's count of starts, whose limit a few changes in a row would reach.
# During a boot nothing may wait for a unit, since units wait for us.
# shellcheck disable=SC2086
start_units() {
  local verb=$1 unit others=() code=0
  may_wait || verb=--no-block$tab$verb
  in_batches call_systemd reset-failed -- "${@:2}" 2>/dev/null
  for unit in "${@:2}"; do
    if [[ $unit == *.socket ]]; then start_socket "$unit" $verb || code=1; else others+=("$unit"); fi
  done
  in_batches call_systemd $verb -- "${others[@]}" && return "$code"
}

may_wait() {
  [[ $run_mode == apply && ! ${plan[release]} ]]
}

# start_socket UNIT VERB…: systemd refuses to start a socket while its service runs. So that service is
# stopped first and started again after, unless it is a template, whose instances each serve one connection.
start_socket() {
  local socket=$1 service stopped='' code
  service=$(call_systemd show --value -p Triggers -- "$socket")
  if [[ $service != *@* ]] && call_systemd -q is-active -- "$service" 2>/dev/null; then
    call_systemd stop -- "$service" && stopped=$service
  fi
  call_systemd "${@:2}" -- "$socket"
  code=$?
  [[ $stopped ]] && call_systemd --no-block start -- "$stopped"
  return "$code"
}

# During a destroy a failing unit only warns, so that the files are still given back.
fail_unless_release() {
  if [[ ${plan[release]} ]]; then report warning "$1" failed; else fail "$1"; fi
}

# systemctl reports success for a unit that fails right after its start, so wait a moment and check again.
# shellcheck disable=SC2086
activate_units() {
  local unit
  [[ ! ${change[reload]} ]] || call_systemd daemon-reload || fail daemon-reload
  run_due_scripts
  start_units start ${units_to[start]} || fail start
  start_units restart ${units_to[restart]} || fail_unless_release restart
  start_units reload ${units_to[reload]} || fail_unless_release reload
  start_units "--no-block${tab}start" ${units_to[queue]}
  if may_wait && [[ ${change[must_run]} ]]; then # only: update
    sleep 0.5
    for unit in ${change[must_run]}; do
      [[ $(call_systemd show -p SubState -- "$unit") =~ failed|auto-restart ]] && fail "$unit" 'failed after its start'
    done
  fi
}

# put_back COMMAND…: tries twice, and then only reports the failure. The journal closes all the same, because a
# broken unit must not block the next change, which may be the one that mends it.
put_back() {
  "$@" || "$@" && return
  local IFS=' '
  report mixed units "not restored: $*" unit-not-restored
  is_mixed=1
}

# Runs before the files are restored. During a boot nothing is stopped yet, since an enabled unit should start as usual.
undo_starts() {
  local unit started=()
  for unit in "${!old_unit_state[@]}"; do
    [[ ${old_unit_state[$unit]} == inactive ]] && started+=("$unit")
  done
  [[ $run_mode == apply ]] && put_back stop_units "${started[@]}"
  for unit in ${change[disabled]}; do put_back disable_unit "$unit"; done
}

# Runs after the files are restored. Only a unit that was active has to come up; a oneshot runs again on the old files.
restore_units() {
  local unit active=() reloaded=() others=()
  [[ ! ${change[reload]} ]] || put_back call_systemd daemon-reload
  run_due_scripts warn
  for unit in "${!old_unit_state[@]}"; do
    case ${old_unit_state[$unit]} in
      active) active+=("$unit") ;;
      reloaded) reloaded+=("$unit") ;;
      activating | oneshot) others+=("$unit") ;;
      *) [[ $run_mode == apply ]] || call_systemd -q is-enabled -- "$unit" || call_systemd --no-block stop -- "$unit" ;;
    esac 2>/dev/null
  done
  if [[ $run_mode == apply ]]; then
    start_units restart "${others[@]}"
    put_back start_units restart "${active[@]}"
    put_back start_units reload-or-restart "${reloaded[@]}"
  else
    start_units restart "${active[@]}"
    start_units try-restart "${reloaded[@]}" "${others[@]}"
  fi
}
