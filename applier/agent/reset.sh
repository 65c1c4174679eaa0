#!/bin/bash
# Takes a host out of the cluster.

source ./common.sh
source ./run.sh

reset_host() {
  take_agent_lock
  # A host that has been reset already may since have been given an Arc agent, which another reset would remove.
  if [[ -e $state_folder/joining ]] || has_leftovers; then
    log_output "$agent_program" reset || fail "The agent's reset failed; see $agent_log on the host."
  fi
  rm -rf "$state_folder"/{joined,joining,agent-config,agent-config.new} "$agent_log"
}

reset_host </dev/null
