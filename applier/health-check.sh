# The command may hold a secret, so bash reads it from a pipe. So may its output, which goes to a file
# that has no name, and from there, in part, to this run's caller to mask.
check_health() {
  local code=1 output=$state_folder/check
  # shellcheck disable=SC2094
  {
    rm "$output" && timeout -k 2 "${plan[check-timeout]}" bash <(echo "${plan[check]}") >&7 2>&7 </dev/null 7>&- 8<&- 9<&-
    code=$?
    ((code)) && report '#output' "$(tail -c 4096 <&8 | base64 -w 0)"
  } 7>"$output" 8<"$output"
  case $code in
    0) ;;
    124 | 137) fail 'health check' 'timed out' check-failed ;;
    *) fail 'health check' "exit code $code" check-failed ;;
  esac
}
