#!/bin/bash
# The applier: carries out a plan on a node, all or nothing.
#
#   applier apply|dry-run|boot|recover [ROOT] [MARKER] < PLAN
#   applier reboot|check|confirm|undo [ROOT] < PLAN         for a change that is held: see hold.sh
#
# A transaction is in one of three states, told by which file the state folder holds:
#
#   (neither)  idle
#      | check everything, touching nothing; write `scratch`
#   scratch    the node is consistent; whatever the file lists can be swept away
#      | back up the old files and stage the new ones; sync; rename to `journal`
#   journal    the node may be mixed; the only way out of a crash is back
#      | stop units; rename files and links into place; sync; run the actions; health check
#      | if the plan has a `hold`, wait to be confirmed
#      | rename to `scratch`, which is the commit
#   scratch    sweep; remove `scratch`
#
# A failure and a crash take the same way back, `recover_journal`, which every run starts with.
#
# Exit codes: 0 applied or nothing to do, 2 refused, 3 failed and restored, 4 mixed.
#
# It needs bash 4.4. The build inlines each `source` and drops comments and indentation, so a comment
# stands on a line of its own. All code is in functions, because recovery saves them with `declare -f`.

# Any order works. This one compresses well, which saves room in custom data.
source ./ledger.sh
source ./journal.sh
source ./accounts.sh
source ./unit-links.sh
source ./unit-files.sh
source ./paths.sh
source ./folders.sh
source ./unit-changes.sh
source ./globals.sh
source ./changes.sh
source ./records.sh
source ./plan.sh
source ./report.sh
source ./actions.sh
source ./first-boot.sh
source ./units.sh
source ./transaction.sh
source ./tools.sh
source ./download.sh
source ./hotfix.sh
source ./recovery.sh
source ./hold.sh

# With this trap, a signal or a lost connection ends at most the tool that is running, and the rollback follows.
# A subshell does not inherit it, so each one that must survive sets it again.
trap_signals() {
  trap : HUP INT PIPE TERM
}

# run_locked COMMAND
run_locked() {
  trap_signals
  [[ $1 =~ recover|undo ]] || read_records plan read_plan_record || exit 2
  [[ $1 == boot ]] && plan[owner-name]=instance
  [[ ${plan[owner-name]} == instance ]] && ledger_file=$state_folder/instance-ledger
  if [[ -d $state_folder ]]; then
    flock -w "${plan[lock-timeout]-120}" 9 || refuse "${state_folder:1}" 'another applier holds the lock' locked || exit 2
  fi
  if [[ $run_mode == dry-run ]]; then
    [[ -e $journal_file ]] && report pending "${journal_file:1}" 'will be rolled back first'
    plan_changes want_all
    list_changes
    return $((is_refused ? 2 : 0))
  fi
  [[ -w $state_folder ]] || fail "${state_folder:1}" 'not writable'
  case $1 in
    reboot | check | confirm)
      continue_hold "$1"
      return
      ;;
    recover) resume_hold && return ;;
    apply)
      [[ $is_live && -e $state_folder/held && $(running_units 'aks-bootstrap-hold-*') ]] &&
        { refuse change 'an earlier one waits to be confirmed, or to undo itself' locked || return 2; }
      ;;
  esac
  # A first boot's failure report is out of date once its journal is rolled back, or when it tries again.
  local withdraws=''
  [[ -e $journal_file || $run_mode == boot ]] && withdraws=1
  recover_journal || return 4
  [[ $withdraws ]] && withdraw_failure
  case $1 in
    apply) run_transaction want_all ;;
    boot) first_boot ;;
  esac && check_kubelet
}

applier_main() {
  # Lists are split at tabs and newlines, which no path or unit name holds, and never globbed.
  IFS=$'\t\n'
  set -f -o pipefail
  shopt -s dotglob nullglob
  umask 077
  export LC_ALL=C
  trap_signals
  declare_maps
  run_mode=$1 boot_marker=$3 is_live='' tab=$'\t' stage_name=.aks-bootstrap-stage unit_folder=/etc/systemd/system
  [[ $1 =~ reboot|check|confirm|undo ]] && run_mode=apply
  [[ ! $2 && -d /run/systemd/system ]] && is_live=1

  # Every path from here on is relative to the root, so a journal stays valid when a root moves.
  cd -- "${2:-/}" || exit 2
  resolve_path /var/lib/aks-bootstrap || exit 2
  state_folder=$resolved_path
  journal_file=$state_folder/journal scratch_file=$state_folder/scratch
  ledger_file=$state_folder/ledger backup_folder=$state_folder/backups
  [[ $run_mode == dry-run || -d $state_folder ]] || { make_folders "${state_folder%/*}" && mkdir -p "$state_folder"; }
  [[ -d $state_folder ]] && exec 9<"$state_folder"

  # The report is held back until the end, so the work never waits on a connection.
  local report code
  report=$(run_locked "$1" 2>&1)
  code=$?
  # Any other code means that the run was killed, so the node may be mixed.
  [[ $code == [023] ]] || code=4
  publish_report "$report" "$code"
  return "$code"
}

# In custom data the plan follows this text, so bash must exit before it gets there.
applier_main "$@"
exit
