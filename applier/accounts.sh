# Whom a file is to belong to.

# find_account passwd|group NAME: leaves the account's ids in BASH_REMATCH. A number stands for itself.
find_account() {
  [[ $2 =~ ^([0-9]+)$ ]] && return
  if [[ ! ${account_text[$1:$2]} ]]; then
    if [[ $is_live ]]; then node_text=$(getent "$1" "$2"); else read_node_file "/etc/$1"; fi
    account_text[$1:$2]=$'\n'$node_text
  fi
  [[ ${account_text[$1:$2]} =~ $'\n'"$2":[^:]*:([0-9]+):([0-9]*) ]] || refuse "$2" "no such account in $1" no-account
}

take_ids() {
  wanted_uid=${BASH_REMATCH[1]} wanted_gid=${BASH_REMATCH[2]:-$wanted_gid}
}

# find_owner TARGET OWNER: sets `wanted_uid` and `wanted_gid`. With no OWNER, they are those of the host's own
# file, or the applier's if there was none. A file that version 1 wrote keeps the owner that it got then, because
# upgrading the package must not change a file.
find_owner() {
  local state=${file_state[$1]} origin=${claim_origin[$1]}
  case $origin in
    originals/*) state="${claim_state[$1]} ${state##* }" ;;
    ?*) state=${file_state[$state_folder/$origin]} ;;
  esac
  wanted_uid=$EUID wanted_gid=${GROUPS[0]}
  [[ $state =~ ^[0-9a-f]+\ [0-9]+\ ([0-9]+)\ ([0-9]*) ]] && take_ids
  [[ $2 ]] && find_account passwd "${2%:*}" && take_ids
  [[ $2 == *:* ]] && find_account group "${2#*:}" && wanted_gid=${BASH_REMATCH[1]}
}
