# What the disk says of a unit: its file, and the links that enable it.

# find_unit_file UNIT [AFTER]: sets `resolved_path` to the unit's file, or its template's, as things are or as
# they will be after the change, and `unit_source` to where that file is now. A masked unit has none.
find_unit_file() {
  local name folder
  for name in "$1" "${1/@*./@.}"; do
    for folder in {etc,run,usr/local/lib,usr/lib,lib}/systemd/system run/systemd/{transient,generator{,.late}}; do
      locate_target "/$folder/$name"
      resolved_path=$target_path
      if [[ $2 ]]; then
        [[ ${wanted_file[$target_path]} ]] && return
        [[ ${wanted_state[$target_path]} == 'link /dev/null' ]] && return 1
        [[ ${wanted_state[$target_path]} ]] && continue
        # A file of ours that has left the plan will be replaced by the host's own, if it had one.
        if [[ ${claim_origin[$target_path]} && ${claim_id[$target_path]:-${plan[owner-id]}} == "${plan[owner-id]}" ]]; then
          unit_source=$state_folder/${claim_origin[$target_path]}
          [[ $unit_source -ef /dev/null ]] && return 1
          [[ -f $unit_source ]] && return
          continue
        fi
      fi
      resolve_path "$target_path"
      unit_source=$resolved_path
      [[ $resolved_path == ./dev/null ]] && return 1
      [[ -f $resolved_path ]] && return
    done
  done
  return 1
}

# find_links UNIT: sets `unit_links`, with those of a template's instances, and a unit's aliases.
find_links() {
  local file='' entry link units
  resolve_path $unit_folder
  units=$resolved_path
  find_unit_file "$1" && [[ ${resolved_path##*/} == "$1" ]] && file=$resolved_path
  unit_links=()
  list_folder "$units"
  for entry in "${folder_entries[@]}"; do
    list_folder "$entry"
    for link in "$entry" "${folder_entries[@]}"; do
      [[ -L $link && $link != "$units/$1" && (${link##*/} == "$1" || $link -ef $file) ]] && unit_links+=("$link")
    done
  done
}

# Not `systemctl disable`, which may remove more links than the journal has, and needs the unit's file.
disable_unit() {
  find_links "$1"
  in_batches rm -f -- "${unit_links[@]}"
}

require_unit() {
  find_unit_file "$1" after || refuse "$1" 'a required unit that is missing or masked' missing-unit
}

# A machine that requires a missing or masked service never starts again. A root without
# systemd's folder is not checked.
check_services() {
  local unit
  for unit in ${plan[required-service]}; do
    resolve_path /lib/systemd/system
    [[ ! -d $resolved_path ]] || require_unit "$unit"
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
