# Where a path of the node really is, and what is there now.

# Gives the path as ./…, following links as a chroot would, so that neither `..` nor an absolute link leads out of the root.
resolve_path() {
  local path=$1 rest=$1/ name link links=0
  REPLY=.
  while [[ $rest ]]; do
    name=${rest%%/*} rest=${rest#*/}
    if [[ $name == .. ]]; then
      REPLY=${REPLY%/*}
    elif [[ -L $REPLY/$name ]]; then
      ((links++ < 40)) || refuse "$path" 'too many links' bad-folder || return
      link=$(readlink "$REPLY/$name") || exit 3
      rest=$link/$rest
      [[ $rest == /* ]] && REPLY=.
    elif [[ ${name#.} ]]; then
      REPLY+=/$name
    fi
  done
  return 0
}

# Gives the path's target, following links in the folders but not in the name.
locate_target() {
  local path=$1 folder=${1%/*}/
  if [[ ! ${cache[$folder]} ]]; then
    resolve_path "$folder" || return
    [[ ! $REPLY/ =~ ^./(proc|sys|dev)/|[[:cntrl:]] ]] ||
      refuse "$path" 'leads into /proc, /sys or /dev, or has a control character' bad-folder || return
    cache[$folder]=$REPLY
  fi
  REPLY=${cache[$folder]}/${path##*/}
}

# Gives the file's text. If there is no such file, it gives nothing and fails.
read_node_file() {
  local path=$1 file=''
  resolve_path "$path" && file=$REPLY
  REPLY=''
  [[ -f $file ]] && REPLY=$(<"$file")
}

# Puts the folder's entries into the caller's list with that name.
list_folder() {
  local -n list=$1
  local folder=$2
  set +f
  # shellcheck disable=SC2034
  list=("$folder"/*)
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
