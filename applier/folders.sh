# The folders that a change makes, and those that it gives back.

need_folders() {
  local folder=${1%/*}
  while [[ ! ${is_needed[$folder]} ]]; do
    is_needed[$folder]=1 folder=${folder%/*}
  done
}

# find_anchor FOLDER: a folder's anchor is the nearest that exists, and its files are staged there.
# Any folder on the way is a new one. A file may be in its place only if that file is leaving.
find_anchor() {
  [[ ${anchor_of[$1]} ]] && return
  if [[ -d $1 ]]; then
    anchor_of[$1]=$1
  else
    [[ ! -e $1 || ${verb_of[$1]} == removed ]] || refuse "${1:1}" 'is not a folder' bad-folder
    find_anchor "${1%/*}"
    anchor_of[$1]=${anchor_of[${1%/*}]} new_folders+=("$1")
  fi
}

# release_folder FOLDER: plans its removal, and succeeds, if we made it and the change leaves it empty.
release_folder() {
  [[ ${made_folder[$1]} == leaving ]] && return
  [[ ${made_folder[$1]} && ! ${is_needed[$1]} ]] || return
  local entry
  list_folder "$1"
  for entry in "${folder_entries[@]}"; do
    [[ ${verb_of[$entry]} == removed ]] || release_folder "$entry" || return
  done
  made_folder[$1]=leaving old_folders+=("$1")
  find_anchor "${1%/*}"
}

# Children go before their parents. A folder that someone else has put something in stays.
remove_new_folders() {
  local at folders=()
  for ((at = ${#new_folders[@]} - 1; at >= 0; at--)); do
    [[ -d ${new_folders[at]} ]] && folders+=("${new_folders[at]}")
  done
  in_batches rmdir --ignore-fail-on-non-empty -- "${folders[@]}"
}
