# A change that is held keeps its journal open until the caller confirms it. These files lie beside the journal:
#
#   held             the change is whole, and waits. It holds the plan's `hold`: an id, a space, and the seconds to wait
#   awaiting-reboot  the next boot is part of the change, and does not roll it back
#   rebooted         that boot has come, so a rollback needs another
#
# A watcher rolls the change back once its time is up. Under a ROOT there is none, and the next run does it.

is_held() {
  [[ -e $journal_file && -e $state_folder/held && $(<"$state_folder/held") == "$1" ]]
}

# The watcher must outlive the connection, and run even in a boot that ends in the emergency shell.
start_watcher() {
  local hold
  hold=$(<"$state_folder/held")
  [[ ! $is_live ]] || systemd-run -q --no-block --collect --unit "aks-bootstrap-hold-${hold% *}" -p DefaultDependencies=no \
    -p IgnoreOnIsolate=yes /bin/bash "${state_folder:1}/applier" watch_hold "${state_folder:1}" "$hold" 9<&-
}

# watch_hold STATE-FOLDER HOLD. It counts seconds of sleep rather than read the clock, which may jump after a boot.
watch_hold() {
  local left=${2#* }
  state_folder=$1 journal_file=$1/journal
  while is_held "$2"; do
    ((left-- > 0)) || (applier_main undo)
    sleep 1
  done
}

hold_journal() {
  [[ -e $journal_file ]] || return 0
  echo "${plan[hold]}" >"$state_folder/held" && start_watcher && report pending change 'waits to be confirmed' held
}

# The file in /run tells a caller that this is still the old boot.
reboot_node() {
  : >/run/aks-bootstrap-rebooting
  call_systemd --no-block reboot && return
  rm /run/aks-bootstrap-rebooting
  return 1
}

# Succeeds when this boot is the one that a held change asked for.
resume_hold() {
  [[ -e $state_folder/awaiting-reboot ]] && mv "$state_folder"/{awaiting-reboot,rebooted} && sync "$state_folder" && start_watcher
}

# continue_hold reboot|check|confirm. A failure leaves the change held, for the caller or the watcher to undo.
continue_hold() {
  is_held "${plan[hold]}" || refuse change 'no longer waits to be confirmed' not-held || return 2
  case $1 in
    reboot) { : >"$state_folder/awaiting-reboot" && sync -f "$state_folder" && reboot_node; } || fail reboot ;;
    check) run_check ;;
    confirm) close_journal || fail confirming ;;
  esac
  [[ -e $scratch_file ]] && (sweep)
  return 0
}
