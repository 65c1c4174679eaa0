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

# plan_step UNIT stop|start|queue|restart|reload. A unit gets only the first step that is planned for it.
plan_step() {
  [[ ${step_of[$1]} ]] && return
  # A oneshot that we start for the first time must not run again in a rollback.
  [[ $2 =~ ^(start|queue) ]] && unit_state=inactive
  [[ $2 == start ]] && must_run+=("$1")
  step_of[$1]=$2 units_to[$2]+=$1$tab old_unit_state[$1]=$unit_state due_actions+=("$1$tab$2")
}

# During a boot an inactive unit is stopped too, because its start may be queued.
plan_stop() {
  read_unit_state "$1"
  [[ $unit_state == activ* || $run_mode == boot ]] && plan_step "$1" stop
}

# plan_start UNIT start|queue. An inactive oneshot has already run, so it is started only if this change enables it.
plan_start() {
  read_unit_state "$1"
  [[ $unit_state == inactive || $unit_state == oneshot && ${changed_targets[*]}$tab == *"/$1$tab"* ]] && plan_step "$@"
}

# A unit must not keep running, or stay enabled, once its file is gone, whether this change removes the file or a
# rollback removes a new one. If our file only overrides one of the image's, the unit still has a file and is left alone.
plan_unit_file() {
  local now='' after='' running unit link
  find_unit_file "$1" && now=1
  find_unit_file "$1" after && after=1
  [[ $now == "$after" ]] && return
  running=$(running_units "${1/@./@*.}") || fail "$1"
  find_links "$1"
  if [[ $now ]]; then
    for unit in $running; do
      plan_stop "$unit"
    done
    read_states "${unit_links[@]}" || exit 3
    for link in "${unit_links[@]}"; do
      [[ ${verb_of[$link]} ]] || { path_of[$link]=${link:1} && add_change "$link" removed; }
    done
  else
    [[ $running ]] || old_unit_state[${1/@./@*.}]=inactive
    [[ ${unit_links[0]} ]] || was_disabled+=("$1")
  fi
}

# release_unit OWNER UNIT ASPECT VALUE: puts a unit back as we found it, and succeeds if its record can go.
# One that we only restart keeps running until its owner leaves.
release_unit() {
  [[ $1 == "${plan[owner-id]}" && (${plan[release]} || $3 == state && ! ${is_managed[$2]}) ]] || return
  case $3/$4 in
    */inactive) plan_stop "$2" ;;
    state/active) plan_start "$2" queue ;;
  esac
  return 0
}

plan_unit_states() {
  local unit record
  for unit in ${plan[enable]} ${plan[enable-in-background]} ${plan[disable]} ${plan[mask]}; do
    read_unit_state "$unit"
    # At a boot, a unit that the image has enabled is about to run.
    [[ $run_mode == boot && $unit_state == inactive ]] && call_systemd -q is-enabled -- "$unit" 2>/dev/null && unit_state=active
    remember_unit "$unit" state "$unit_state"
    is_managed[$unit]=1
  done
  for unit in ${plan[disable]} ${plan[mask]}; do
    plan_stop "$unit"
  done
  for record in "${!unit_record[@]}"; do
    # shellcheck disable=SC2086
    release_unit $record "${unit_record[$record]}" && unit_record[$record]=''
  done
}

# A stop comes before a restart, and a restart before a start, since a unit gets only one of them.
plan_units() {
  local unit target action
  for target in "${changed_targets[@]}"; do
    [[ $is_live && $target == */systemd/* ]] || continue
    needs_reload=1
    [[ $target =~ /system/[^/]+\.(service|socket|timer|path)$ && ${wanted_state[$target]} != link* ]] && plan_unit_file "${target##*/}"
  done
  [[ $wants_units ]] || return
  [[ $is_live ]] && plan_unit_states
  for action in "${actions[@]}"; do
    # shellcheck disable=SC2086
    plan_action $action
  done
  [[ $is_live ]] || return
  for unit in ${plan[enable]}; do
    plan_start "$unit" start
  done
  for unit in ${plan[enable-in-background]}; do
    plan_start "$unit" queue
  done
}
