#!/bin/bash
# Puts the keys of the files given into effect. A key that none of our files sets any more gets back the value that
# it had before, so running this again on the old files undoes it. Only our keys are applied, because a plain
# `systemd-sysctl` would also reset what kubelet or a network plugin has changed since the boot.

# This folder holds a file KEY with each key's earlier value, and an empty FILE/KEY for each file that sets it.
# In these names, commas stand for the key's slashes.
saved=/var/lib/aks-bootstrap/sysctl

# keys_in FILE: prints each key as a path under /proc/sys. If a key's first separator is a dot, dots and slashes swap.
keys_in() {
  [[ -f $1 ]] && while IFS=$'= \t' read -r key _ || [[ $key ]]; do
    [[ ${key%%.*} == */* ]] || key=$(echo "$key" | tr ./ /.)
    [[ ${key#-} == [a-z]* ]] && echo "${key#-}"
  done <"$1"
}

# give_back [LAST-TRY]. One key may limit another, so each gets two tries, as setting them does.
give_back() {
  for value in "$saved"/*,*; do
    name=${value##*/} key=${name//,//} users=("$saved"/*/"$name")
    [[ ${users[0]} ]] && continue
    if [[ ! -e $key ]] || cat "$value" 2>/dev/null >"$key"; then
      rm "$value"
    elif [[ $1 ]]; then
      printf 'warning\t%s\tthis sysctl keeps its value until the next boot\n' "$key"
      rm "$value"
    fi
  done
}

shopt -s nullglob
cd /proc/sys || exit
for file; do
  marks=$saved/${file##*/} marks=${marks//,/_}
  rm -rf "$marks" && mkdir -p "$marks" || exit
  # A key may be a pattern.
  for key in $(keys_in "$file"); do
    [[ -w $key ]] || { echo "/proc/sys/$key is missing or read-only."; code=1; continue; }
    name=${key//\//,}
    [[ -e $saved/$name ]] || cat "$key" >"$saved/$name"
    : >"$marks/$name"
  done
done
give_back
for mark in "$saved"/*/*; do
  name=${mark##*/} prefixes+=("--prefix=/${name//,//}")
done
if [[ ${prefixes[0]} ]]; then
  /lib/systemd/systemd-sysctl "${prefixes[@]}" 2>/dev/null || /lib/systemd/systemd-sysctl "${prefixes[@]}" || code=1
fi
give_back last-try
exit "${code:-0}"
