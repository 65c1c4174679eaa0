# Whom a file is to belong to.

# find_account passwd|group NAME: leaves the account's ids in BASH_REMATCH. A number stands for itself.
find_account() {
  [[ $2 =~ ^([0-9]+)$ ]] && return
  if [[ $is_live ]]; then node_text=$(getent "$1" "$2"); else read_node_file "/etc/$1"; fi
  [[ $'\n'$node_text =~ $'\n'"$2":[^:]*:([0-9]+):([0-9]*) ]] || refuse "$2" "no such account in $1" no-account
}

take_ids() {
  wanted_uid=${BASH_REMATCH[1]} wanted_gid=${BASH_REMATCH[2]:-$wanted_gid}
}

# find_owner TARGET OWNER: sets `wanted_uid` and `wanted_gid`. With no OWNER, they are what the file had when
# we claimed it, or else what it has now, or else our own.
find_owner() {
  local state
  wanted_uid=$EUID wanted_gid=${GROUPS[0]}
  for state in "${file_state[$1]}" "${claim_state[$1]}"; do
    [[ $state =~ ^[0-9a-f]+\ [0-9]+\ ([0-9]+)\ ?([0-9]*) ]] && take_ids
  done
  [[ $2 ]] && find_account passwd "${2%:*}" && take_ids
  [[ $2 == *:* ]] && find_account group "${2#*:}" && wanted_gid=${BASH_REMATCH[1]}
}
