# What follows a change: its actions, what it does to units, and each unit's state before it.
# Under a ROOT no unit is touched, and no script runs.

# Gives active, activating, inactive, or oneshot for a unit that is inactive whenever it has done its work.
read_unit_state() {
  local unit=$1 shown
  shown=$(call_systemd show -p ActiveState,Type,RemainAfterExit -- "$unit") || fail "$unit"
  case $shown in
    *State=active* | *State=reloading*) REPLY=active ;;
    *State=activating*) REPLY=activating ;;
    *) if [[ $shown == *Type=oneshot* && $shown == *Exit=no* ]]; then REPLY=oneshot; else REPLY=inactive; fi ;;
  esac
}

# A step is stop, start, queue, restart or reload. A unit gets only the first that is planned for it.
plan_step() {
  local unit=$1 step=$2 state=$3
  is_listed "$unit" "${units_to[*]}" && return
  [[ $step == start ]] && change['must_run']+=$unit$tab
  units_to[$step]+=$unit$tab old_unit_state[$unit]=$state due_actions+=("$unit$tab$step")
}

# During a boot an inactive unit is stopped too, because its start may be queued.
plan_stop() {
  local unit=$1
  read_unit_state "$unit"
  [[ $REPLY == activ* || $run_mode == boot ]] && plan_step "$unit" stop "$REPLY"
}

# An inactive oneshot has already run, so it is started only if this change enables it. It is then recorded as
# inactive, so that a rollback does not run it again.
plan_start() {
  local unit=$1 step=$2
  read_unit_state "$unit"
  if [[ $REPLY == inactive || $REPLY == oneshot && ${changed_targets[*]}$tab == *"/$unit$tab"* ]]; then
    plan_step "$unit" "$step" inactive
  fi
}

# A unit must not keep running, or stay enabled, once its file is gone, whether this change removes the file or a
# rollback removes a new one. If our file only overrides one of the image's, the unit still has a file and is left alone.
plan_unit_file() {
  local unit=$1 pattern=${1/@./@*.} now='' after='' running instance link links
  find_unit_file "$unit" now && now=1
  find_unit_file "$unit" after && after=1
  [[ $now == "$after" ]] && return
  running=$(running_units "$pattern") || fail "$unit"
  find_links "$unit"
  links=$REPLY
  if [[ $now ]]; then
    for instance in $running; do plan_stop "$instance"; done
    # shellcheck disable=SC2086
    read_states $links || exit 3
    for link in $links; do
      [[ ${verb_of[$link]} ]] && continue
      path_of[$link]=${link:1}
      add_change "$link" removed
    done
  else
    [[ $running ]] || old_unit_state[$pattern]=inactive
    [[ $links ]] || change[disabled]+=$unit$tab
  fi
}

# Puts a unit back as we found it, and succeeds if its record can go.
# One that we only restart keeps running until its owner leaves.
release_unit() { # only: update
  local managed=$1 owner=$2 unit=$3 aspect=$4 found=$5
  [[ $owner == "${plan[owner-id]}" ]] || return
  if [[ ! ${plan[release]} ]]; then
    [[ $aspect == state ]] && ! is_listed "$unit" "$managed" || return
  fi
  case $aspect/$found in
    */inactive) plan_stop "$unit" ;;
    state/active) plan_start "$unit" queue ;;
  esac
  return 0
}

plan_unit_states() {
  local unit record managed=${plan[enable]}$tab${plan[enable-in-background]}$tab${plan[disable]}$tab${plan[mask]}
  for unit in $managed; do
    read_unit_state "$unit"
    # At a boot, a unit that the image has enabled is about to run.
    [[ $run_mode/$REPLY == boot/inactive ]] && call_systemd -q is-enabled -- "$unit" 2>/dev/null && REPLY=active
    remember_unit "$unit" state "$REPLY"
  done
  for unit in ${plan[disable]} ${plan[mask]}; do plan_stop "$unit"; done # only: disabling
  for record in "${!unit_record[@]}"; do # only: update
    # shellcheck disable=SC2086
    release_unit "$managed" $record "${unit_record[$record]}" && unit_record[$record]=''
  done
}

# Only `restart` starts a unit. One that is stuck starting is restarted for a change of its own files.
plan_unit_action() {
  local kind=$1 unit=$2 paths=$3 state
  read_unit_state "$unit"
  state=$REPLY
  case $kind/$state in
    restart/*) remember_unit "$unit" restart "$state" ;;
    */active) ;;
    try-restart/activating) [[ $paths ]] || return ;;
    *)
      [[ $kind == reload ]] && report skipped "$unit" 'not running'
      return
      ;;
  esac
  [[ $paths && $state == active ]] && change['must_run']+=$unit$tab
  [[ $kind == reload ]] && state=reloaded
  plan_step "$unit" "${kind#try-}" "$state"
}

# The fields of an action are still escaped.
plan_action() {
  local paths=$1 kind=$2 subject=$3 on_failure=$4 script=$5
  printf -v subject %b "$subject"
  case $is_live/$kind in
    */drain | 1/reboot)
      [[ ${plan[hold]} ]] || report skipped "$kind" 'left to you'
      [[ ${plan[hold]} ]] && due_actions+=("$kind$tab$kind") change[$kind]=1 # only: update
      ;;
    /*) [[ $kind$paths == try-restart ]] || report skipped "$subject" 'systemd is not running here' ;;
    */setup | */run) due_scripts+=("$kind$tab$subject$tab$on_failure$tab$script") due_actions+=("$subject$tab$kind") ;;
    *) plan_unit_action "$kind" "$subject" "$paths" ;;
  esac
}

# An action's last field has the paths whose change triggers it. With none, any change does.
plan_actions() {
  local target action paths path is_due
  local -A is_changed
  for target in "${changed_targets[@]}"; do is_changed[${path_of[$target]}]=1; done
  for action in "${actions[@]}"; do
    paths='' is_due=${change[files]}
    printf -v paths %b "${action##*"$tab"}"
    [[ $paths ]] && is_due=''
    for path in $paths; do is_due+=${is_changed[$path]}; done
    # shellcheck disable=SC2086
    [[ $is_due ]] && plan_action "$paths" $action
  done
}

# A stop comes before a restart, and a restart before a start, since a unit gets only one of them.
plan_units() {
  local unit target
  for target in "${changed_targets[@]}"; do
    [[ $is_live && $target == */systemd/* ]] || continue
    change[reload]=1
    [[ $target =~ /system/[^/]+\.(service|socket|timer|path)$ && ${wanted_state[$target]} != link* ]] && plan_unit_file "${target##*/}"
  done
  [[ ${change[units]} ]] || return
  [[ $is_live ]] && plan_unit_states
  plan_actions
  [[ $is_live ]] || return
  for unit in ${plan[enable]}; do plan_start "$unit" start; done
  for unit in ${plan[enable-in-background]}; do plan_start "$unit" queue; done
}
