# Whom a file is to belong to.

# Leaves the account's ids in BASH_REMATCH. The table is `passwd` or `group`. A number stands for itself.
find_account() { # only: accounts
  local table=$1 name=$2
  [[ $name =~ ^([0-9]+)$ ]] && return
  if [[ ! ${cache[$table:$name]} ]]; then
    if [[ $is_live ]]; then REPLY=$(getent "$table" "$name"); else read_node_file "/etc/$table"; fi
    cache[$table:$name]=$'\n'$REPLY
  fi
  [[ ${cache[$table:$name]} =~ $'\n'"$name":[^:]*:([0-9]+):([0-9]*) ]] || refuse "$name" "no such account in $table" no-account
}

# Gives the uid and gid. With no owner, they are those of the host's own file, or the applier's if there was none.
# A file whose original is in the folder without a number keeps the owner that its claim has.
find_owner() {
  local target=$1 owner=${2#-} state=${file_state[$1]} origin=${claim_origin[$1]} uid=$EUID gid=${GROUPS[0]}
  case $origin in
    originals/*) state="${claim_state[$target]} ${state##* }" ;; # only: update
    ?*) state=${file_state[$state_folder/$origin]} ;;
  esac
  [[ $state =~ ^[0-9a-f]+\ [0-9]+\ ([0-9]+)\ ([0-9]*) ]] && uid=${BASH_REMATCH[1]} gid=${BASH_REMATCH[2]:-$gid}
  if [[ $owner ]]; then # only: accounts
    find_account passwd "${owner%:*}" && uid=${BASH_REMATCH[1]} gid=${BASH_REMATCH[2]:-$gid}
    [[ $owner == *:* ]] && find_account group "${owner#*:}" && gid=${BASH_REMATCH[1]}
  fi
  REPLY="$uid $gid"
}
