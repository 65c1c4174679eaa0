# What a change does to units, and each unit's state before it. Under a ROOT no unit is touched.

# read_unit_state UNIT: sets `unit_state` to active, activating, inactive, or oneshot for a unit that is
# inactive whenever it has done its work.
read_unit_state() {
  local shown
  shown=$(call_systemd show -p ActiveState,Type,RemainAfterExit -- "$1") || fail "$1"
  case $shown in
    *State=active* | *State=reloading*) unit_state=active ;;
    *State=activating*) unit_state=activating ;;
    *) if [[ $shown == *Type=oneshot* && $shown == *Exit=no* ]]; then unit_state=oneshot; else unit_state=inactive; fi ;;
  esac
}

plan_stop() {
  [[ ${old_unit_state[$1]} ]] && return
  read_unit_state "$1"
  [[ $unit_state == activ* ]] && old_unit_state[$1]=$unit_state to_stop+=("$1")
}

plan_disable() {
  local link
  find_links "$1"
  for link in "${unit_links[@]}"; do
    old_link[$link]=$(readlink "$link") needs_reload=1 || exit 3
  done
}

# A unit must not run on, or stay enabled, without its file: not when the file leaves, and not when a rollback
# takes a new one away. One of ours may only hide the image's own, which then lives on.
plan_unit_file() {
  local now='' after='' running unit
  find_unit_file "$1" && now=1
  find_unit_file "$1" after && after=1
  [[ $now == "$after" ]] && return
  running=$(running_units "${1/@./@*.}") || fail "$1"
  if [[ $now ]]; then
    for unit in $running; do
      plan_stop "$unit"
    done
    plan_disable "$1"
  else
    [[ $running ]] || old_unit_state[${1/@./@*.}]=inactive
    find_links "$1"
    [[ ${unit_links[0]} ]] || was_disabled+=("$1")
  fi
}

plan_enable() {
  find_links "$1"
  if [[ ${unit_links[0]} ]] || call_systemd -q is-enabled -- "$1" 2>/dev/null; then
    remember_unit "$1" enablement enabled
  else
    remember_unit "$1" enablement disabled
    to_enable+=("$1") was_disabled+=("$1") needs_reload=1
  fi
  read_unit_state "$1"
  remember_unit "$1" activity "$unit_state"
  [[ $unit_state == activ* ]] || old_unit_state[$1]=$unit_state to_start+=("$1")
}

# plan_restart UNIT [ONLY-IF-ACTIVE]. A unit that is leaving is not started again.
plan_restart() {
  [[ $tab${to_stop[*]}$tab${to_restart[*]}$tab == *"$tab$1$tab"* ]] && return
  read_unit_state "$1"
  [[ $2 ]] || remember_unit "$1" activity "$unit_state"
  [[ $2 && $unit_state != active ]] && return
  old_unit_state[$1]=$unit_state to_restart+=("$1")
}

# release_unit OWNER UNIT ASPECT VALUE: succeeds if the record is this owner's.
release_unit() {
  [[ $1 == "${plan[owner-id]}" ]] || return
  case $4 in
    inactive) plan_stop "$2" ;;
    disabled) plan_disable "$2" ;;
  esac
  return 0
}

plan_units() {
  local unit target record
  if [[ ! $is_live ]]; then
    for unit in ${plan[restart]}; do
      [[ $changes_files ]] && report skipped "$unit" 'systemd is not running here'
    done
    return
  fi
  for target in "${changed_targets[@]}"; do
    [[ $target == */systemd/* ]] && needs_reload=1
    [[ $target =~ /systemd/system/[^/]+\.(service|socket|timer|path)$ ]] && plan_unit_file "${target##*/}"
  done
  for record in "${!unit_record[@]}"; do
    # shellcheck disable=SC2086
    [[ ${plan[release]} ]] && release_unit $record "${unit_record[$record]}" && unit_record[$record]=''
  done
  [[ $wants_units ]] || return
  for unit in ${plan[enable]}; do
    plan_enable "$unit"
  done
  [[ $changes_files ]] || return
  for unit in ${plan[restart]}; do
    plan_restart "$unit"
  done
  for unit in ${plan[try-restart]}; do
    plan_restart "$unit" only-if-active
  done
}
