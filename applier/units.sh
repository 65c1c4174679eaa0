# Acting on units, inside a transaction and on the way back from one.

# running_units PATTERN…: prints the name of each unit that runs, or is trying to.
running_units() {
  local IFS=$'\n' lines line
  lines=$(call_systemd list-units --full --plain --no-legend --state=active,activating,reloading -- "$@") || return
  for line in $lines; do
    echo "${line%% *}"
  done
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
start_units() {
  local verb=$1
  [[ $run_mode == apply && ! ${plan[release]} ]] || verb=--no-block$tab$1
  in_batches call_systemd reset-failed -- "${@:2}" 2>/dev/null
  # shellcheck disable=SC2086
  in_batches call_systemd $verb -- "${@:2}"
}

# A unit must not keep a host from being given back.
fail_unless_release() {
  [[ ${plan[release]} ]] || fail "$1"
  report warning "$1" failed
}

# A unit that fails at once still counts as started, so it gets a moment to do so.
# shellcheck disable=SC2086
activate_units() {
  [[ ! $needs_reload ]] || call_systemd daemon-reload || fail daemon-reload
  run_due_scripts
  start_units start ${units_to[start]} || fail start
  start_units restart ${units_to[restart]} || fail_unless_release restart
  start_units reload ${units_to[reload]} || fail_unless_release reload
  start_units "--no-block${tab}start" ${units_to[queue]}
  [[ $run_mode == apply && ${units_to[start]} ]] && sleep 0.5 && call_systemd -q is-failed -- ${units_to[start]} && fail "${units_to[start]//$tab/ }" 'failed after its start'
}

# put_back COMMAND…: a unit that will not come back must not block the change that mends it, so after
# a second try it is reported, and the journal closes all the same.
put_back() {
  "$@" || "$@" && return
  local IFS=' '
  report mixed units "not restored: $*" unit-not-restored
  is_mixed=1
}

# Before the files go back. During a boot an enabled unit may be about to start, as after any boot.
undo_starts() {
  local unit started=()
  for unit in "${!old_unit_state[@]}"; do
    [[ ${old_unit_state[$unit]} == inactive ]] && started+=("$unit")
  done
  if [[ $run_mode == apply ]]; then
    put_back stop_units "${started[@]}"
  else
    in_batches call_systemd --no-block stop -- "${was_disabled[@]/@./@*.}" 2>/dev/null
  fi
  for unit in "${was_disabled[@]}"; do
    put_back disable_unit "$unit"
  done
}

# After the files are back. Only a unit that was active has to come up; a oneshot runs again on the old files.
restore_units() {
  local unit active=() reloaded=() others=()
  [[ ! $needs_reload ]] || put_back call_systemd daemon-reload
  run_due_scripts warn
  for unit in "${!old_unit_state[@]}"; do
    case ${old_unit_state[$unit]} in
      active) active+=("$unit") ;;
      reloaded) reloaded+=("$unit") ;;
      activating | oneshot) others+=("$unit") ;;
    esac
  done
  if [[ $run_mode == apply ]]; then
    start_units restart "${others[@]}"
    put_back start_units restart "${active[@]}"
    put_back start_units reload-or-restart "${reloaded[@]}"
  else
    start_units try-restart "${active[@]}" "${reloaded[@]}" "${others[@]}"
  fi
}
