#!/bin/bash
# The applier: carries out a plan on a node, all or nothing.
#
#   applier apply|dry-run|boot|recover [ROOT] [MARKER] < PLAN
#   applier reboot|check|confirm|undo [ROOT] < PLAN         for a change that is held: see transaction/hold.sh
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
# It needs bash 4.4. All code is in functions, because recovery saves them with `declare -f`.
# The build inlines each `source`, and drops indentation and the lines that are comments. A line that ends in
# `# only: PART` is sent, with the block that it opens, only where that part is needed: see core/plan/link.ts.

source ./globals.sh
source ./common/records.sh
source ./common/plan.sh
source ./common/report.sh
source ./common/tools.sh
source ./common/paths.sh
source ./transaction/ledger.sh
source ./transaction/originals.sh
source ./transaction/accounts.sh
source ./transaction/folders.sh
source ./transaction/changes.sh
source ./transaction/journal.sh
source ./transaction/transaction.sh
source ./transaction/recovery.sh
source ./transaction/hold.sh # only: update
source ./units/files.sh
source ./units/links.sh
source ./units/changes.sh
source ./units/control.sh
source ./scripts/run.sh
source ./first-boot/first-boot.sh
source ./first-boot/controller.sh # only: controller
source ./hotfix/choose.sh # only: hotfix
source ./downloads/channel.sh # only: download
source ./migrations/version-1.sh # only: migration

# With this trap, a signal or a lost connection ends at most the tool that is running, and the rollback follows.
# A subshell does not inherit it, so each one that must survive sets it again.
trap_signals() {
  trap : HUP INT PIPE TERM
}

run_locked() {
  local command=$1 boot_marker=$2 withdraws=''
  trap_signals
  [[ $command =~ recover|undo ]] || read_records plan 2 read_plan_record || exit 2
  [[ $command == boot ]] && plan[owner-name]=instance
  [[ ${plan[owner-name]} == instance ]] && ledger_file=$state_folder/instance-ledger
  if [[ -d $state_folder ]] && ! flock -w "${plan[lock-timeout]-120}" 9; then
    refuse "${state_folder:1}" 'another applier holds the lock' locked
    exit 2
  fi
  [[ $command == boot ]] || meet_old_formats # only: update
  if [[ $command == dry-run ]]; then # only: update
    [[ -e $state_folder/journal ]] && report pending "${state_folder:1}/journal" 'will be rolled back first'
    plan_changes want_all
    list_changes
    return $((is_refused ? 2 : 0))
  fi
  [[ -w $state_folder ]] || fail "${state_folder:1}" 'not writable'
  case $command in # only: update
    reboot | check | confirm)
      continue_hold "$command"
      return
      ;;
    recover) resume_hold && return ;;
    apply) refuse_while_watched || return 2 ;;
  esac
  # A first boot's failure report is out of date once its journal is rolled back, or when it tries again.
  [[ -e $state_folder/journal || $command == boot ]] && withdraws=1
  recover_journal || return 4
  [[ $withdraws ]] && withdraw_failure
  case $command in
    apply) run_transaction want_all ;; # only: update
    boot) first_boot "$boot_marker" ;;
  esac && check_kubelet
}

applier_main() {
  local command=$1 root=$2 boot_marker=$3 report code
  # Lists are split at tabs and newlines, which no path or unit name holds, and never globbed.
  IFS=$'\t\n'
  set -f -o pipefail
  shopt -s dotglob nullglob
  umask 077
  export LC_ALL=C
  trap_signals
  declare_maps
  run_mode=$command is_live='' tab=$'\t'
  [[ $command =~ reboot|check|confirm|undo ]] && run_mode=apply # only: update
  [[ ! $root && -d /run/systemd/system ]] && is_live=1

  # Every path from here on is relative to the root, so a journal stays valid when a root moves.
  cd -- "${root:-/}" || exit 2
  resolve_path /var/lib/aks-bootstrap || exit 2
  state_folder=$REPLY ledger_file=$REPLY/ledger
  if [[ $run_mode != dry-run && ! -d $state_folder ]]; then
    make_folders "${state_folder%/*}" && mkdir -p "$state_folder"
  fi
  [[ -d $state_folder ]] && exec 9<"$state_folder"

  # The report is held back until the end, so the work never waits on a connection.
  report=$(run_locked "$command" "$boot_marker" 2>&1)
  code=$?
  # Any other code means that the run was killed, so the node may be mixed.
  [[ $code == [023] ]] || code=4
  publish_report "$report" "$code"
  return "$code"
}

# In custom data the plan follows this text, so bash must exit before it gets there.
applier_main "$@"
exit
