#!/bin/bash
# Loads the kernel modules that the files given name. None is ever unloaded, since something may be using it.

loaded=/var/lib/aks-bootstrap/modules

names_in() {
  for file; do
    [[ -f $file ]] && while read -r name _ || [[ $name ]]; do
      [[ $name == [[:alnum:]]* ]] && echo "$name"
    done <"$file"
  done
}

shopt -s nullglob
mkdir -p $loaded || exit
for name in $(names_in "$@"); do
  [[ -d /sys/module/${name//-/_} ]] && continue
  { modprobe "$name" && : >"$loaded/$name"; } || code=1
done
all=$'\n'$(names_in /etc/modules-load.d/*.conf)$'\n'
for file in "$loaded"/*; do
  [[ $all == *$'\n'"${file##*/}"$'\n'* ]] && continue
  printf 'warning\t%s\tthis kernel module stays loaded until the next boot\n' "${file##*/}"
  rm "$file"
done
exit "${code:-0}"
