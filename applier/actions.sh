# What follows a change to some of the files, and the scripts that a plan carries.

# plan_action KIND SUBJECT ON-FAILURE SCRIPT PATHS, each still escaped. With no PATHS, any change counts.
plan_action() {
  local subject paths path is_due=$changes_files
  printf -v subject %b "$2"
  printf -v paths %b "$5"
  [[ $paths ]] && is_due=''
  for path in $paths; do
    is_due+=${is_changed[$path]}
  done
  [[ $is_due ]] || return
  case $is_live/$1 in
    */drain | 1/reboot)
      [[ ${plan[hold]} ]] || { report skipped "$1" 'left to you' && return; }
      due_actions+=("$1$tab$1")
      [[ $1 == reboot ]] && needs_reboot=1
      ;;
    /*) [[ $1$paths == try-restart ]] || report skipped "$subject" 'systemd is not running here' ;;
    */setup | */run) due_scripts+=("$1$tab$subject$tab$3$tab$4") due_actions+=("$subject$tab$1") ;;
    *)
      read_unit_state "$subject"
      [[ $1 == restart ]] && remember_unit "$subject" restart "$unit_state"
      [[ $1 == restart || $unit_state == active || $paths && $1/$unit_state == try-restart/activating ]] || { [[ $1 == reload ]] && report skipped "$subject" 'not running'; return; }
      [[ $paths && $unit_state == active ]] && must_run+=("$subject")
      [[ $1 == reload ]] && unit_state=reloaded
      plan_step "$subject" "${1#try-}"
      ;;
  esac
}

# run_script KIND SUBJECT ON-FAILURE SCRIPT [SECONDS]. A script may hold a secret, so bash reads it from a pipe.
# Its output may hold one too, so that is collected in a deleted file. From there:
#   - all that our own `setup` scripts print goes into the report;
#   - if a user's script fails, the end of its output goes to the caller, who masks it;
#   - at a boot nobody would mask it, so it goes to a file that only root can read.
run_script() {
  local code=1 output=$state_folder/check
  # shellcheck disable=SC2094
  {
    rm "$output" && AKS_BOOTSTRAP_MODE=$run_mode timeout -k 2 "${5:-300}" bash <(printf %b "$4") >&7 2>&7 </dev/null 7>&- 8<&- 9<&-
    code=$?
    case $1/$code/$run_mode in
      setup/*) cat <&8 >&2 ;;
      */0/*) ;;
      */apply) report '#output' "$(tail -c 4096 <&8 | base64 -w 0)" ;;
      *) tail -c 4096 <&8 >>"$state_folder/script-output" ;;
    esac
  } 7>"$output" 8<"$output"
  case $code in
    0) return ;;
    124 | 137) code='timed out' ;;
    *) code="exit code $code" ;;
  esac
  [[ $3 == fail ]] && fail "$2" "$code" script-failed
  report warning "$2" "$code" script-failed
}

# run_due_scripts [ON-FAILURE]
run_due_scripts() {
  local script on_failure=$1
  for script in "${due_scripts[@]}"; do
    # shellcheck disable=SC2086
    set -- $script
    run_script "$1" "$2" "${on_failure:-$3}" "$4"
  done
}
