# The folders that a change makes, and those that it gives back.

need_folders() {
  local folder=${1%/*}
  while [[ ! ${is_needed[$folder]} ]]; do is_needed[$folder]=1 folder=${folder%/*}; done
}

# A folder's anchor is the nearest that exists, and its files are staged there.
# Any folder on the way is a new one. A file may be in its place only if that file is leaving.
find_anchor() {
  local folder=$1 parent=${1%/*}
  [[ ${anchor_of[$folder]} ]] && return
  if [[ -d $folder ]]; then
    anchor_of[$folder]=$folder
  else
    [[ ! -e $folder || ${verb_of[$folder]} == removed ]] || refuse "${folder:1}" 'is not a folder' bad-folder
    find_anchor "$parent"
    anchor_of[$folder]=${anchor_of[$parent]} new_folders+=("$folder")
  fi
}

# Plans the folder's removal, and succeeds, if we made it and the change leaves it empty.
release_folder() {
  local folder=$1 entries entry
  [[ ${made_folder[$folder]} == leaving ]] && return
  [[ ${made_folder[$folder]} && ! ${is_needed[$folder]} ]] || return
  list_folder entries "$folder"
  for entry in "${entries[@]}"; do
    [[ ${verb_of[$entry]} == removed ]] || release_folder "$entry" || return
  done
  made_folder[$folder]=leaving old_folders+=("$folder")
  find_anchor "${folder%/*}"
}

# Children go before their parents. A folder that someone else has put something in stays.
remove_new_folders() {
  local at folders=()
  for ((at = ${#new_folders[@]} - 1; at >= 0; at--)); do
    [[ -d ${new_folders[at]} ]] && folders+=("${new_folders[at]}")
  done
  in_batches rmdir --ignore-fail-on-non-empty -- "${folders[@]}"
}
