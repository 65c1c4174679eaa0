#!/bin/bash
# Has a new node write on its Node which config and hotfix it has, once kubelet has a certificate to do that with.
# The arguments are the API server, the config's digest, kubelet's folder of certificates, and the Node's name or nothing.
# The applier sets HOTFIX_CODE and HOTFIX_REPORT.

server=$1 config=$2 certificate=$3/kubelet-client-current.pem node=$4
script=/var/lib/aks-bootstrap/announce unit=aks-bootstrap-announce.service
version='' result=''
[[ $HOTFIX_REPORT =~ selected.hotfix.[^:]*:([0-9.]*):([0-9]*) ]] && result=applied version=unversioned
[[ ${BASH_REMATCH[2]} ]] && version=${BASH_REMATCH[1]}.${BASH_REMATCH[2]}
[[ $HOTFIX_REPORT =~ skipped.hotfix ]] && result=skipped
[[ $HOTFIX_CODE == 0 ]] || result=failed

announce() {
  local name=${node:-$(uname -n)}
  curl -qgsSf -m 20 -o /dev/null --cacert /etc/kubernetes/certs/ca.crt --cert "$certificate" -X PATCH \
    -H 'Content-Type: application/merge-patch+json' "$server/api/v1/nodes/${name,,}" -d \
    '{"metadata":{"annotations":{"aks-bootstrap/config":"'"$config"'","aks-bootstrap/hotfix":"'"$version"'","aks-bootstrap/hotfix-result":"'"$result"'"}}}'
}

# A unit, because the node may reboot before it joins. It takes itself away when it is done.
announce_once() {
  local pause=1
  until [[ -e $certificate ]] && announce; do
    sleep "$pause"
    [[ -e $certificate ]] && ((pause < 60 && (pause *= 2)))
  done
  rm -f "$script" /etc/systemd/system/{,multi-user.target.wants/}$unit
}

printf '%s\n' "$(declare -p server config certificate node script unit version result && declare -f)" announce_once >$script || exit
umask 022
printf '%s\n' '[Unit]' 'Description=Tell the cluster which config this node has' '[Service]' "ExecStart=/bin/bash $script" \
  '[Install]' WantedBy=multi-user.target >/etc/systemd/system/$unit && systemctl -q enable $unit && systemctl --no-block restart $unit
