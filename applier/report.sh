# What the applier says. core/plan/report.ts lists the actions and the codes.

# report ACTION SUBJECT [REASON [CODE]]. The reason is for people, and the code for programs.
report() {
  echo "$1$tab$2${3+$tab$3}${4+$tab#$4}" >&2
}

# Planning goes on after a refusal, so that one run names every one.
refuse() {
  report refused "$@"
  is_refused=1
  return 1
}

fail() {
  report failed "$@"
  exit 3
}

# publish_report REPORT EXIT-CODE. The status file gets no codes, and none of the health check's output.
publish_report() {
  local IFS=$'\n' line plain='' frame='#aks-bootstrap-status\t1\n%s\n#exit\t%s\n'
  for line in $1; do
    [[ $line == '#output'* ]] || plain+=${plain:+$IFS}${line%"$tab#"*}
  done
  [[ $run_mode == boot && $2 != 0 ]] && report_failure "$plain" "$2"
  # Only the run that holds the lock writes the status file. A later step of a held change that has nothing to
  # report leaves the change's own report in place.
  # shellcheck disable=SC2059
  [[ $run_mode != dry-run && ($1 || $2 != 0 || $run_mode == boot) ]] && flock -n 9 && printf "$frame" "$plain" "$2" >"$state_folder/status"
  # shellcheck disable=SC2059
  printf "\n$frame" "$@"
}
