#!/bin/bash
# Stands in for the flex agent v0.1.4, which needs Azure and downloads its machine. It follows that release's source,
# failures included. Its "machine" is the machine's unit running a real kubelet on the machine's /var/lib/kubelet.
#
# A test steers it with /fail-preflight, /fail-start and /machine-deleted, and reads /agent-calls and /agent-tokens.
set -euo pipefail

config=/etc/aks-flex-node/config.json
machine=/var/lib/machines/kube1
unit=/etc/systemd/system/aks-flex-node-agent.service

# setting EXPRESSION: a Python expression on the config `c`.
setting() {
  python3 -c 'import json, sys; c = json.load(open(sys.argv[1])); print(eval(sys.argv[2]))' "$config" "$1"
}

fail() {
  echo "Error: $1" >&2
  exit 1
}

load_config() {
  [[ -e $config ]] || fail "failed to read config file at $config"
  [[ $(setting 'c["azure"]["targetCluster"]["resourceId"].split("/")[4]') =~ ^[a-zA-Z0-9_.-]+$ ]] ||
    fail 'invalid AKS cluster resource ID format'
  token=$(setting 'c["azure"].get("bootstrapToken", {}).get("token", "")')
  server=https://$(setting 'c["node"]["kubelet"]["clusterFQDN"]')
}

preflight() {
  load_config
  # Its output is not known to be free of secrets, so we assume the worst.
  cat "$config"
  local path
  for path in /var/lib/machines/kube[12] /etc/systemd/system/systemd-nspawn@kube[12].service.d /fail-preflight; do
    [[ ! -e $path ]] || fail "existing deployment detected: $path"
  done
}

# The real one also applies the sysctls and turns swap off, both of which would reach outside the guest.
set_up_host() {
  echo 'net.ipv4.ip_forward = 1' >/etc/sysctl.d/99-kubernetes.conf
  nft flush ruleset
  systemctl -q mask docker.service docker.socket
  [[ $(setting 'c["azure"]["arc"]["enabled"]') == False ]] || install /bin/true /usr/bin/azcmagent
}

start_machine() {
  local files=$machine/var/lib/kubelet drop_ins=/etc/systemd/system/systemd-nspawn@kube1.service.d
  mkdir -p "$files" "$drop_ins" /var/lib/kubelet
  [[ $token || $(setting 'c["azure"]["arc"]["enabled"]') == False ]] || fail 'kubelet has no way to sign in'
  setting 'c["node"]["kubelet"]["caCertData"]' | base64 -d >"$files/ca.crt"
  local user="{token: $token}" file=bootstrap-kubeconfig
  [[ $token ]] || user=$'\n    exec: {apiVersion: client.authentication.k8s.io/v1, command: /bin/false, interactiveMode: Never}' file=kubeconfig
  cat >"$files/$file" <<END
clusters: [{name: c, cluster: {server: "$server", certificate-authority: /var/lib/kubelet/ca.crt}}]
contexts: [{name: x, context: {cluster: c, user: u}}]
current-context: x
users:
- name: u
  user: $user
END
  # Of kubelet's settings, only the address, the name, the labels and the taints are passed on.
  cat >"$drop_ins/override.conf" <<END
[Service]
Type=simple
DevicePolicy=auto
WatchdogSec=0
Restart=always
RestartSec=1
BindPaths=$files:/var/lib/kubelet
ExecStart=
ExecStart=/kubernetes/bin/kubelet --kubeconfig=/var/lib/kubelet/kubeconfig \\
  ${token:+--bootstrap-kubeconfig=/var/lib/kubelet/bootstrap-kubeconfig --rotate-certificates} \\
  --cgroups-per-qos=false --enforce-node-allocatable= --fail-swap-on=false \\
  --node-ip=$(setting 'c["node"]["kubelet"].get("nodeIP", "")') \\
  --hostname-override=$(setting 'c.get("agent", {}).get("nodeName", __import__("socket").gethostname().lower())') \\
  --node-labels=$(setting '",".join(map("=".join, {**c["node"]["labels"], "kubernetes.azure.com/managed": "false"}.items()))') \\
  --register-with-taints=$(setting '",".join(c["node"]["taints"])')
END
  systemctl daemon-reload
  systemctl -q enable --now systemd-nspawn@kube1
}

start() {
  load_config
  set_up_host
  start_machine
  [[ ! -e /fail-start ]] || fail 'bootstrap failed: download node-problem-detector'
  echo '{"activeMachine": "kube1"}' >/etc/aks-flex-node/daemon-state.json
  printf '%s\n' '[Unit]' StartLimitIntervalSec=300 StartLimitBurst=5 '[Service]' \
    "ExecStart=/usr/local/bin/aks-flex-node agent --config $config" Restart=on-failure RestartSec=30 \
    '[Install]' WantedBy=multi-user.target >"$unit"
  systemctl daemon-reload
  systemctl -q enable --now aks-flex-node-agent
}

# It undoes nothing of `set_up_host` but Arc, whoever installed that, and it leaves the Node.
reset_node() {
  systemctl -q disable --now systemd-nspawn@kube1
  rm -rf /var/lib/machines/kube[12] /etc/systemd/system/systemd-nspawn@kube[12].service.d /etc/aks-flex-node /usr/bin/azcmagent
  systemctl daemon-reload
}

remove_service() {
  [[ ! -e $unit ]] || systemctl -q disable "$@" aks-flex-node-agent
  rm -f "$unit"
}

# The approver gives the daemon its certificate only if the token has the agent's group.
daemon() {
  load_config
  sha256sum <<<"$token" >>/agent-tokens
  local groups=''
  until [[ ! $token || $groups ]]; do
    groups=$(/kubernetes/bin/kubectl --kubeconfig "$machine/var/lib/kubelet/bootstrap-kubeconfig" \
      --certificate-authority "$machine/var/lib/kubelet/ca.crt" auth whoami) || sleep 1
  done
  [[ ! $token || $groups == *system:bootstrappers:aks-flex-node* ]] || fail 'the certificate request was denied'
  touch /agent-approved
  until rm /machine-deleted 2>/dev/null; do sleep 0.2; done
  reset_node
  remove_service
}

[[ $1 == agent || ${2-} == --help ]] || echo "$1 $(umask)" >>/agent-calls
case $1 in
  preflight) [[ $2 == --help ]] || preflight ;;
  start) start ;;
  reset) remove_service --now && reset_node ;;
  agent) daemon ;;
  *) fail "unknown command \"$1\"" ;;
esac
