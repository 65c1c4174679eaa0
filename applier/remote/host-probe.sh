#!/bin/bash
# Prints what a rollout has to know of a host, changing nothing. The argument is a ROOT, or empty.

fact() {
  echo "#host $1=$2"
}

probe_folder() {
  local name=''
  # A link could lead out of the folder, to this machine's own name.
  if [[ ! -L $1/etc && ! -L $1/etc/hostname && -f $1/etc/hostname ]]; then read -r name <"$1/etc/hostname"; fi
  fact name "${name%$'\r'}"
  fact phase folder
}

probe_machine() {
  local phase=up watcher
  case $(systemctl is-system-running 2>/dev/null) in
    initializing | starting) phase=booting ;;
    stopping) phase=rebooting ;;
  esac
  [[ -e /run/aks-bootstrap-rebooting ]] && phase=rebooting
  watcher=$(systemctl list-units --full --plain --no-legend --state=active 'aks-bootstrap-hold-*' 2>/dev/null)
  watcher=${watcher#aks-bootstrap-hold-}
  fact name "$(uname -n)"
  fact boot "$(</proc/sys/kernel/random/boot_id)"
  fact hold "${watcher%%.*}"
  fact kubelet "$(systemctl is-active kubelet.service 2>/dev/null)"
  fact phase "$phase"
}

if [[ $1 ]]; then probe_folder "$1"; else probe_machine; fi </dev/null
