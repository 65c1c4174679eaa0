# What the disk says of a unit: its file, and the links that enable it.

# Gives the unit's file, or its template's, as things are `now` or will be `after` the change; then a tab, and where
# that file is now. A masked unit has none.
find_unit_file() {
  local unit=$1 when=$2 name folder target original
  for name in "$unit" "${unit/@*./@.}"; do
    for folder in {etc,run,usr/local/lib,usr/lib,lib}/systemd/system run/systemd/{transient,generator{,.late}}; do
      locate_target "/$folder/$name"
      target=$REPLY
      if [[ $when == after ]]; then
        original=$state_folder/${claim_origin[$target]} REPLY=$target$tab$original
        [[ ${wanted_file[$target]} ]] && return
        [[ ${wanted_state[$target]} == 'link /dev/null' ]] && return 1
        [[ ${wanted_state[$target]} ]] && continue
        # A file of ours that has left the plan will be replaced by the host's own, if it had one.
        if [[ ${claim_origin[$target]} && ${claim_id[$target]:-${plan[owner-id]}} == "${plan[owner-id]}" ]]; then
          [[ $original -ef /dev/null ]] && return 1
          [[ -f $original ]] && return
          continue
        fi
      fi
      resolve_path "$target"
      target=$REPLY REPLY+=$tab$REPLY
      [[ $target == ./dev/null ]] && return 1
      [[ -f $target ]] && return
    done
  done
  return 1
}

# Gives the list of the unit's links, with those of a template's instances, and its aliases.
find_links() {
  local unit=$1 file='' units entries entry inner link links=''
  resolve_path /etc/systemd/system
  units=$REPLY
  find_unit_file "$unit" now && [[ ${REPLY##*/} == "$unit" ]] && file=${REPLY#*"$tab"}
  list_folder entries "$units"
  for entry in "${entries[@]}"; do
    list_folder inner "$entry"
    for link in "$entry" "${inner[@]}"; do
      [[ -L $link && $link != "$units/$unit" ]] || continue
      [[ $link == *[[:cntrl:]]* ]] && continue
      [[ ${link##*/} == "$unit" || $link -ef $file ]] && links+=$link$tab
    done
  done
  REPLY=$links
}

# Not `systemctl disable`, which may remove more links than the journal has, and needs the unit's file.
disable_unit() {
  local unit=$1
  find_links "$unit"
  # shellcheck disable=SC2086
  in_batches rm -f -- $REPLY
}

require_unit() {
  find_unit_file "$1" after || refuse "$1" 'a required unit that is missing or masked' missing-unit
}

# A machine that requires a missing or masked service never starts again. A root without
# systemd's folder is not checked.
check_services() { # only: update
  local unit
  for unit in ${plan[required-service]}; do
    resolve_path /lib/systemd/system
    [[ ! -d $REPLY ]] || require_unit "$unit"
  done
}

# Only a warning, since something else may install kubelet later, and its unit keeps trying.
check_kubelet() {
  local path
  [[ ${plan[kubelet-path]} && $is_live ]] || return 0
  for path in ${plan[kubelet-path]}; do
    [[ -x $path ]] && return
  done
  report warning kubelet "not installed, so the node cannot join yet; looked for ${plan[kubelet-path]//$tab/ }"
}
