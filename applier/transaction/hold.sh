# A change that is held keeps its journal open until the caller confirms it. These files lie beside the journal:
#
#   held             the change is whole, and waits. It holds the plan's `hold`: an id, a space, and the seconds to wait
#   awaiting-reboot  the next boot is part of the change, and does not roll it back
#   rebooted         that boot has come, so a rollback needs another
#
# A watcher rolls the change back once its time is up. Under a ROOT there is none, and the next run does it.

# is_held HOLD
is_held() {
  [[ -e $state_folder/journal && -e $state_folder/held && $(<"$state_folder/held") == "$1" ]]
}

refuse_while_watched() {
  if [[ $is_live && -e $state_folder/held && $(running_units 'aks-bootstrap-hold-*') ]]; then
    refuse change 'an earlier one waits to be confirmed, or to undo itself' locked
  fi
}

# The watcher must outlive the connection, and run even in a boot that ends in the emergency shell.
start_watcher() {
  local hold
  hold=$(<"$state_folder/held")
  [[ ! $is_live ]] || systemd-run -q --no-block --collect --unit "aks-bootstrap-hold-${hold% *}" -p DefaultDependencies=no \
    -p IgnoreOnIsolate=yes /bin/bash "${state_folder:1}/applier" watch_hold "${state_folder:1}" "$hold" 9<&-
}

# It counts seconds of sleep rather than read the clock, which may jump after a boot.
watch_hold() {
  local state_folder=$1 hold=$2 left=${2#* }
  while is_held "$hold"; do
    ((left-- > 0)) || (applier_main undo)
    sleep 1
  done
}

hold_journal() {
  [[ -e $state_folder/journal ]] || return 0
  echo "${plan[hold]}" >"$state_folder/held" && start_watcher && report pending change 'waits to be confirmed' held
}

# Succeeds when this boot is the one that a held change asked for.
resume_hold() {
  [[ -e $state_folder/awaiting-reboot ]] || return
  mv "$state_folder"/{awaiting-reboot,rebooted} && sync "$state_folder" && start_watcher
}

await_reboot() {
  : >"$state_folder/awaiting-reboot" && sync -f "$state_folder" && reboot_node
}

# A failure leaves the change held, for the caller or the watcher to undo.
continue_hold() {
  local step=$1
  is_held "${plan[hold]}" || refuse change 'no longer waits to be confirmed' not-held || return 2
  case $step in
    reboot) await_reboot || fail reboot ;;
    check) run_check ;;
    confirm) close_journal || fail confirming ;;
  esac
  [[ -e $state_folder/scratch ]] && (sweep)
  return 0
}
