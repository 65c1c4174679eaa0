#!/bin/bash
# The applier: carries out a plan on a node, all or nothing.
#
#   applier apply|dry-run|boot|recover [ROOT] [MARKER] < PLAN
#
# A transaction is in one of three states, told by which file the state folder holds:
#
#   (neither)  idle
#      | check everything, touching nothing; write `scratch`
#   scratch    the targets are consistent; whatever the file lists can be swept away
#      | stage new files and link the old ones beside each target; sync; rename to `journal`
#   journal    the targets may be mixed; the only way out of a crash is back
#      | rename into place; sync; reload, restart, health check   (or: restore; sync)
#      | rename to `scratch`, which is the commit
#   scratch    sweep; remove `scratch`
#
# A failure and a crash take the same way back, `recover_journal`, which every run starts with.
#
# Exit codes: 0 applied or nothing to do, 2 refused, 3 failed and restored, 4 mixed.
#
# The build inlines each `source`, drops comments and indentation, and shortens every
# lower-case name that holds an underscore. So comments stand on lines of their own.

source ./records.sh
source ./paths.sh
source ./changes.sh
source ./ledger.sh
source ./hotfix.sh
source ./download.sh
source ./transaction.sh
source ./recovery.sh
source ./services.sh
source ./first-boot.sh

# One line of the report: verb, subject and reason, separated by tabs.
report_line() {
  echo "$*" >&2
}

refuse_plan() {
  report_line refused "$@"
  exit 2
}

fail_step() {
  report_line failed "$@"
  exit 3
}

# Traps do not reach subshells. With this one set, a signal or a lost connection ends at most
# the tool that is running, and the rollback follows.
survive_signals() {
  trap : HUP INT PIPE TERM
}

run_locked() {
  survive_signals
  if [[ $run_mode != recover ]]; then
    read_plan || refuse_plan plan 'cut short, or of an unknown version'
  fi
  if [[ -d $state_folder ]]; then
    flock -w "${plan_setting[wait]-120}" 9 || refuse_plan "${state_folder:1}" 'another applier holds the lock'
  fi
  if [[ $run_mode == dry-run ]]; then
    [[ -e $journal_file ]] && report_line pending "${journal_file:1}" 'will be rolled back first'
    plan_changes want_everything
    list_changes
    return
  fi
  [[ -w $state_folder ]] || fail_step "${state_folder:1}" 'not writable'
  [[ -e $journal_file || $run_mode == boot ]] && withdraws_failure=1
  recover_journal || return 4
  [[ $withdraws_failure ]] && withdraw_failure
  case $run_mode in
    apply) run_transaction want_everything ;;
    boot) first_boot ;;
  esac && look_for_kubelet
}

applier_main() {
  # Lists are split at tabs and newlines, which no path or unit name holds, and never globbed.
  IFS=$'\t\n'
  set -f -o pipefail
  umask 077
  export LC_ALL=C
  survive_signals
  local run_mode=$1 boot_marker=$3 is_live='' withdraws_failure='' run_report exit_code
  local -A plan_setting section_files
  [[ ! $2 && -d /run/systemd/system ]] && is_live=1

  # Every path from here on is relative to the root, so a journal stays valid when a root moves.
  cd -- "${2:-/}" || exit 2
  resolve_path /var/lib/aks-bootstrap
  local state_folder=$resolved_path stage_name=.aks-bootstrap-stage
  local journal_file=$state_folder/journal scratch_file=$state_folder/scratch ledger_file=$state_folder/ledger
  [[ $run_mode == dry-run || -d $state_folder ]] || install -dm 700 "$state_folder"
  [[ -d $state_folder ]] && exec 9<"$state_folder"

  # The report is held back until the end, so the work never waits on a connection.
  run_report=$(run_locked 2>&1)
  exit_code=$?
  # A run that was killed cannot vouch for the node.
  [[ $exit_code == [023] ]] || exit_code=4
  [[ $run_mode == boot && $exit_code != 0 ]] && report_failure
  printf -v run_report '#aks-bootstrap-status\t1\n%s\n#exit\t%s' "$run_report" "$exit_code"
  [[ $run_mode == dry-run ]] || echo "$run_report" >"$state_folder/status"
  printf '\n%s\n' "$run_report"
  [[ $run_mode == apply ]] && print_check_output
  return "$exit_code"
}

# In custom data the plan comes next.
applier_main "$@"
exit
