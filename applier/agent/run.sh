# Runs the flex agent. What it prints may hold the token, so that stays on the host.

agent_program=/usr/local/bin/aks-flex-node
agent_log=$state_folder/agent.log

fail() {
  echo "$*" >&2
  exit 1
}

# log_output COMMAND…: adds to the log, so that a failure can still be read after the next attempt.
log_output() {
  [[ -e $agent_log ]] || install -m 600 /dev/null "$agent_log"
  {
    echo "== $(date -u +%FT%TZ) $*"
    "$@" 9>&-
  } &>>"$agent_log"
}

take_agent_lock() {
  umask 022
  { exec 9>"$state_folder/agent.lock" && flock -w 900 9; } || fail 'Another join or reset is still running on the host.'
}
