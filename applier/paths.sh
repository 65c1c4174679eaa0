# Where a path of the node really is, and what is there now.

# resolve_path PATH: sets `resolved_path` to ./…, following links as a chroot would,
# so that neither `..` nor an absolute link leads out of the root.
resolve_path() {
  local rest=$1/ name link links=0
  resolved_path=.
  while [[ $rest ]]; do
    name=${rest%%/*} rest=${rest#*/}
    if [[ $name == .. ]]; then
      resolved_path=${resolved_path%/*}
    elif [[ -L $resolved_path/$name ]]; then
      ((links++ < 40)) || refuse "$1" 'too many links' bad-folder || return
      link=$(readlink "$resolved_path/$name") || exit 3
      rest=$link/$rest
      [[ $rest == /* ]] && resolved_path=.
    elif [[ ${name#.} ]]; then
      resolved_path+=/$name
    fi
  done
  return 0
}

# locate_target PATH: sets `target_path`, following links in the folders but not in the name.
locate_target() {
  local folder=${1%/*}/
  if [[ ! ${resolved_folder[$folder]} ]]; then
    resolve_path "$folder" || return
    [[ ! $resolved_path/ =~ ^./(proc|sys|dev)/|[[:cntrl:]] ]] || refuse "$1" 'leads into /proc, /sys or /dev, or has a control character' bad-folder || return
    resolved_folder[$folder]=$resolved_path
  fi
  target_path=${resolved_folder[$folder]}/${1##*/}
}

# read_node_file PATH: sets `node_text`, which is empty when there is no such file.
read_node_file() {
  node_text=''
  resolve_path "$1" && [[ -f $resolved_path ]] && node_text=$(<"$resolved_path")
}

# list_folder FOLDER: sets `folder_entries`.
list_folder() {
  set +f
  folder_entries=("$1"/*)
  set -f
}

# Unlike -e, this is also true of a dangling link.
exists() {
  [[ -e $1 || -L $1 ]]
}

# read_states TARGET…: sets `file_state` for each that is a regular file or a link, with few calls of each tool.
read_states() {
  local files=() digests modes digest at=0 file link
  for file; do
    if [[ -L $file ]]; then
      link=$(readlink "$file") || return
      file_state[$file]="link ${link//[[:cntrl:]]/?}"
    elif [[ -f $file ]]; then
      files+=("$file")
    fi
  done
  [[ ${files[0]} ]] || return 0
  # shellcheck disable=SC2207
  digests=($(in_batches sha256sum -- "${files[@]}")) && modes=($(in_batches stat -c '%a %u %g' -- "${files[@]}")) || return
  for file in "${files[@]}"; do
    # sha256sum starts a line with a backslash when it escapes the name.
    digest=${digests[at]#\\}
    file_state[$file]="${digest::64} ${modes[at++]}"
  done
}
