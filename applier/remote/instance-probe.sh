#!/bin/bash
# Prints what an instance's first boot has noted, and the contract that it has now. It changes nothing.

probe_instance() {
  local note=/var/lib/aks-bootstrap/booted-with
  [[ -e $note ]] && echo "#instance booted-with=$(<"$note")"
  echo "#instance contract=$(grep -sv '^bootstrapToken:' /etc/aks-bootstrap/bootstrap.yaml | base64 -w 0)"
}

probe_instance </dev/null
