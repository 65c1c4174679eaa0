#!/bin/bash
# Joins a host to the cluster. It is safe to run again, which the agent's own `start` is not.

source ./common.sh
source ./run.sh

# The caller's arguments. The URL has `{arch}` for amd64 or arm64, and may be signed.
release_url=$1 amd64_digest=$2 arm64_digest=$3 timeout_seconds=$4 config_uses_arc=$5 rejoins=$6

saved_config=$state_folder/agent-config

install_agent() {
  local arch digest archive=$state_folder/agent.tar.gz
  case $(uname -m) in
    x86_64) arch=amd64 digest=$amd64_digest ;;
    aarch64) arch=arm64 digest=$arm64_digest ;;
  esac
  [[ $digest ]] || fail "agent.sha256 has no digest for $(uname -m)."
  trap 'rm -f "$state_folder/agent.tar.gz" "$agent_program.new"' EXIT
  echo "url=\"${release_url//'{arch}'/$arch}\"" | curl -qgsSfLK - --proto =https --retry 3 -m 600 -o "$archive" ||
    fail 'The agent could not be downloaded.'
  [[ $(sha256sum <"$archive") == "$digest "* ]] || fail 'The download does not match agent.sha256.'
  { tar -xzOf "$archive" "aks-flex-node-linux-$arch" >"$agent_program.new" && chmod 755 "$agent_program.new"; } ||
    fail 'The agent could not be unpacked.'
  log_output "$agent_program.new" preflight --help ||
    fail "This release of the agent has no preflight command, or does not run on this host. Use v0.1.4 or later; see $agent_log."
  { sync "$agent_program.new" && mv "$agent_program.new" "$agent_program"; } || fail 'The agent could not be installed.'
}

# Never overwrites, because a newer config may have arrived since the copy was made.
restore_config() {
  [[ -d $saved_config ]] || return 0
  local file
  while IFS= read -rd '' file; do
    [[ -e $agent_folder/$file ]] && continue
    mkdir -p "$agent_folder" || return
    (cd "$saved_config" && cp -a --parents "$file" "$agent_folder") || return
  done < <(find "$saved_config" -type f ! -name 'daemon-state.json*' -printf '%P\0')
  sync -f "$state_folder" "$agent_folder" && rm -rf "$saved_config"
}

has_arc_agent() {
  command -v azcmagent >/dev/null || [[ -e /opt/azcmagent ]]
}

# Only a reset clears what an earlier start has left. It also deletes our config, and any Arc agent.
undo_earlier_start() {
  if [[ ! $config_uses_arc ]] && has_arc_agent; then
    fail "The agent has to start afresh, but its reset would also remove this host's Azure Arc agent, so it was not run." \
      'Either run "aks-flex-node reset" on the host and connect it to Arc again, or stop systemd-nspawn@kube1 and delete' \
      '/var/lib/machines/kube1, /etc/systemd/system/systemd-nspawn@kube1.service.d and /etc/aks-flex-node/daemon-state.json.' \
      'Then run "pulumi up --refresh".'
  fi
  rm -rf "$saved_config.new"
  if ! { cp -a "$agent_folder" "$saved_config.new" && sync -f "$state_folder" && mv "$saved_config.new" "$saved_config"; }; then
    fail "The agent's config could not be saved, so the host was not reset."
  fi
  log_output "$agent_program" reset
  local code=$?
  restore_config || fail "The agent's config could not be put back after the reset."
  ((code == 0)) || fail "The agent has to start afresh, but its reset failed; see $agent_log on the host."
}

# move_marker FROM TO
move_marker() {
  : >"$state_folder/$2" && rm -f "$state_folder/$1" && sync -f "$state_folder"
}

start_agent() {
  local config=$agent_folder/config.json
  [[ -e $config ]] || fail "The agent's config is gone, as it is after a reset. Run \"pulumi up --refresh\"."
  install_agent
  if [[ $rejoins || -e $state_folder/joining ]] && has_leftovers; then undo_earlier_start; fi
  log_output "$agent_program" preflight --config "$config" || fail "The agent's preflight failed; see $agent_log on the host."
  move_marker joined joining || exit
  log_output "$agent_program" start --config "$config" ||
    fail "The agent's start failed; see $agent_log on the host. The next \"pulumi up\" resets the host and tries again."
}

# `start` succeeds as soon as kubelet has run for an instant, whether or not the cluster lets it in.
wait_for_certificate() {
  local deadline=$((SECONDS + timeout_seconds))
  until kubelet_has_credentials; do
    if ((SECONDS >= deadline)); then
      log_output journalctl --no-pager -M kube1 -u kubelet -n 50
      fail "kubelet got no certificate within $timeout_seconds seconds, so the host has not joined. Check that the token's" \
        "manifests are applied, that it has not expired, and that the host reaches the API server; see $agent_log on the host."
    fi
    sleep 1
  done
}

join_host() {
  take_agent_lock
  restore_config || fail "The agent's config could not be put back after a reset."
  if [[ $rejoins ]]; then
    start_agent
  elif [[ -e $state_folder/joined ]] && is_started; then
    return 0
  elif [[ -e $state_folder/joining ]]; then
    has_joined_late || start_agent
  else
    # A host that someone else has started is taken as it is, and never reset to try again.
    is_started || start_agent
  fi
  wait_for_certificate
  move_marker joining joined
}

join_host </dev/null
