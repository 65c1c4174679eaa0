# How the node's tools are called.

# in_batches COMMAND… -- ITEM…: runs the command on a few items at a time, since the kernel limits the
# size of a command line. It goes on after an error, and does nothing when there are no items.
in_batches() {
  local words=() word code=0
  for word; do
    shift
    [[ $word == -- ]] && break
    words+=("$word")
  done
  while (($#)); do
    "${words[@]}" -- "${@:1:200}" || code=1
    shift 200 || break
  done
  return "$code"
}

# Not `install -d`, whose parent folders get other modes from Rust's coreutils than from GNU's.
make_folders() {
  (($# == 0)) || (umask 022 && in_batches mkdir -p -- "$@")
}

# `sync -f` flushes a whole file system, which covers contents, modes and new folders alike. So one folder
# on each device is enough.
sync_changes() {
  local folders=("$state_folder") folder devices device at=0
  local -A folder_on
  for folder in "${anchor_of[@]}"; do
    [[ -d $folder ]] && folders+=("$folder")
  done
  devices=$(in_batches stat -L -c %d -- "${folders[@]}") || return
  for device in $devices; do folder_on[$device]=${folders[at++]}; done
  in_batches sync -f -- "${folder_on[@]}"
}

call_systemd() {
  timeout 300 systemctl "$@" 9<&-
}
