# What the flex agent's scripts know of a host. Two markers in our state folder tell how far a join has come:
#
#   joining   `start` was called, and kubelet is not known to have its certificate
#   joined    it has

state_folder=/var/lib/aks-bootstrap
agent_folder=/etc/aks-flex-node

# The agent writes this file near the end of `start`, and a reset deletes it.
is_started() {
  [[ -e $agent_folder/daemon-state.json ]]
}

# Any of these fails the agent's preflight.
has_leftovers() {
  local path
  for path in /var/lib/machines/kube[12] /etc/systemd/system/systemd-nspawn@kube[12].service.d; do
    [[ -e $path ]] && return
  done
  is_started
}

# The certificate is a link that resolves only inside the machine. With an Azure identity and no
# token, kubelet signs in through a command, and is never given one.
kubelet_has_credentials() {
  local folder
  for folder in /var/lib/machines/kube[12]/var/lib/kubelet; do
    [[ -L $folder/pki/kubelet-client-current.pem || -s $folder/pki/kubelet-client-current.pem ]] && return
    grep -qs '^ *exec:' "$folder/kubeconfig" && return
  done
  return 1
}

# Whether a join that we gave up on has succeeded since.
has_joined_late() {
  is_started && kubelet_has_credentials && systemctl -q is-enabled aks-flex-node-agent.service 2>/dev/null
}
