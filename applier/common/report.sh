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

# The status file gets no codes, and none of the health check's output.
# shellcheck disable=SC2059
publish_report() {
  local report=$1 code=$2 IFS=$'\n' line plain='' frame='#aks-bootstrap-status\t1\n%s\n#exit\t%s\n'
  for line in $report; do
    [[ $line == '#output'* ]] || plain+=${plain:+$IFS}${line%"$tab#"*}
  done
  [[ $run_mode == boot && $code != 0 ]] && report_failure "$plain" "$code"
  # Only the run that holds the lock writes the status file. A later step of a held change that has nothing to
  # report leaves the change's own report in place, and so does a run that only asks for the migration.
  case $run_mode/$code/$report in
    dry-run/* | apply/0/ | recover/0/ | *'#old-format') ;; # only: update
    *) flock -n 9 && printf "$frame" "$plain" "$code" >"$state_folder/status" ;;
  esac
  printf "\n$frame" "$report" "$code"
}
