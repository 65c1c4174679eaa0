# Runs the scripts that a plan carries: ours from setup/, a user's, and the health check.

# A script may hold a secret, so bash reads it from a pipe.
# Its output may hold one too, so that is collected in a deleted file. From there:
#   - all that our own `setup` scripts print goes into the report;
#   - if a user's script fails, the end of its output goes to the caller, who masks it;
#   - at a boot nobody would mask it, so it goes to a file that only root can read.
run_script() {
  local kind=$1 subject=$2 on_failure=$3 script=$4 seconds=${5:-300} code=1 output=$state_folder/check
  # shellcheck disable=SC2094
  {
    rm "$output" && AKS_BOOTSTRAP_MODE=$run_mode timeout -k 2 "$seconds" bash <(printf %b "$script") >&7 2>&7 </dev/null 7>&- 8<&- 9<&-
    code=$?
    case $kind/$code/$run_mode in
      setup/*) cat <&8 >&2 ;;
      */0/*) ;;
      */apply) report '#output' "$(tail -c 4096 <&8 | base64 -w 0)" ;; # only: update
      *) tail -c 4096 <&8 >>"$state_folder/script-output" ;;
    esac
  } 7>"$output" 8<"$output"
  case $code in
    0) return ;;
    124 | 137) code='timed out' ;;
    *) code="exit code $code" ;;
  esac
  [[ $on_failure == fail ]] && fail "$subject" "$code" script-failed
  report warning "$subject" "$code" script-failed
}

# The argument, if any, overrides what each script says of a failure.
run_due_scripts() {
  local on_failure=$1 script fields
  for script in "${due_scripts[@]}"; do
    # shellcheck disable=SC2206
    fields=($script)
    run_script "${fields[@]::2}" "${on_failure:-${fields[2]}}" "${fields[3]}"
  done
}

run_check() { # only: update
  [[ ! ${plan[check]} ]] || run_script run 'health check' fail "${plan[check]//\\/\\\\}" "${plan[check-timeout]}"
}
