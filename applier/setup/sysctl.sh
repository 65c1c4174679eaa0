#!/bin/bash
# Puts the keys of the files given into effect. A key that no file sets any more gets back the value that it had
# before, so running this again on the old files undoes it. Not all of `systemd-sysctl`, which would also reset
# what kubelet or a network plugin has changed since the boot.

saved=/var/lib/aks-bootstrap/sysctl

# keys_in FILE…: prints each key as a path under /proc/sys. In a key that starts with dots, a slash stands for a dot.
keys_in() {
  for file; do
    [[ -f $file ]] && while IFS=$'= \t' read -r key _ || [[ $key ]]; do
      [[ ${key%%.*} == */* ]] || key=$(echo "$key" | tr ./ /.)
      [[ ${key#-} == [a-z]* ]] && echo "${key#-}"
    done <"$file"
  done
}

shopt -s nullglob
mkdir -p $saved && cd /proc/sys || exit
for key in $(keys_in "$@"); do
  [[ -w $key ]] || { echo "/proc/sys/$key is missing or read-only."; code=1; continue; }
  [[ -e $saved/${key//\//,} ]] || cat "$key" >"$saved/${key//\//,}"
done
# A key may be a pattern.
# shellcheck disable=SC2046
all=$(printf ' %s ' $(keys_in /etc/sysctl.d/*.conf))
for file in "$saved"/*; do
  key=${file##*/} key=${key//,//}
  if [[ $all == *" $key "* ]]; then
    /lib/systemd/systemd-sysctl --prefix "/$key"
  else
    { [[ ! -e $key ]] || cat "$file" >"$key"; } && rm "$file"
  fi || code=1
done
exit "${code:-0}"
