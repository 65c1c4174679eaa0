# Where a path of the node really is, and what is there now.

# resolve_path PATH: sets `resolved_path` to ./…, following links as a chroot would,
# so that neither `..` nor an absolute link leads out of the root.
resolve_path() {
  local rest=$1/ name links=0
  resolved_path=.
  while [[ $rest ]]; do
    name=${rest%%/*} rest=${rest#*/}
    if [[ $name == .. ]]; then
      resolved_path=${resolved_path%/*}
    elif [[ -L $resolved_path/$name ]]; then
      ((links++ < 40)) || refuse_plan "$1" 'too many links'
      rest=$(readlink "$resolved_path/$name")/$rest
      [[ $rest == /* ]] && resolved_path=.
    elif [[ ${name#.} ]]; then
      resolved_path+=/$name
    fi
  done
}

# locate_target PATH: sets `target_path`, following links in the folders but not in the name.
locate_target() {
  local folder=${1%/*}/
  if [[ ! ${resolved_folder[$folder]} ]]; then
    resolve_path "$folder"
    [[ $resolved_path/ =~ ^./(proc|sys|dev)/|[[:cntrl:]] || -e $resolved_path && ! -d $resolved_path ]] &&
      refuse_plan "$1" 'not in an ordinary folder'
    resolved_folder[$folder]=$resolved_path
  fi
  target_path=${resolved_folder[$folder]}/${1##*/}
}

# read_node_file PATH: sets `node_text`, which is empty when there is no such file.
read_node_file() {
  resolve_path "$1"
  node_text=
  [[ -f $resolved_path ]] && node_text=$(<"$resolved_path")
}

# measure_files FILE…: sets `file_state` to "digest mode uid" for each, with one call of each tool.
measure_files() {
  (($#)) || return 0
  local digests modes digest at=0 file
  # shellcheck disable=SC2207
  digests=($(sha256sum "$@")) && modes=($(stat -c '%a %u' "$@")) || exit 3
  for file; do
    # sha256sum starts a line with a backslash when it escapes the name.
    digest=${digests[at]#\\}
    file_state[$file]="${digest::64} ${modes[at++]}"
  done
}
