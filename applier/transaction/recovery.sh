# Rolling a change back. Every step can be repeated, so a crash in here is mended by running it again.
# A first boot may find the journal of any other run, so all of the rollback is always linked.

# The backup is linked or copied back, never moved. So a missing backup always means that it was lost, not used.
bring_back() {
  local backup=$1 target=$2 folder=${2%/*} staged=${2%/*}/.aks-bootstrap-stage
  [[ -d $folder ]] || make_folders "$folder" || return
  if ! ln -PT "$backup" "$staged" 2>/dev/null; then
    cp -aT "$backup" "$staged" && sync -f "$folder" || return
  fi
  mv -fT "$staged" "$target"
}

restore_file() {
  local target=$1 backup=$state_folder/backups/${1:2}
  [[ ! -L $target && $target -ef $backup ]] && return
  if ! exists "$backup"; then
    report mixed "${target:1}" 'not restored; its backup is gone'
    is_mixed=1
  elif bring_back "$backup" "$target"; then
    report restored "${target:1}"
  else
    report mixed "${target:1}" "not restored; its backup is ${backup:1}"
    rm -f "${target%/*}/.aks-bootstrap-stage"
    return 1
  fi
}

# restore_folder FOLDER MODE UID GID
restore_folder() {
  install -d -m "$2" -o "$3" -g "$4" "$1" || [[ -d $1 ]]
}

# Goes on after an error, to restore all that can be.
restore_files() {
  local target record created=() code=0
  for target in "${changed_targets[@]}"; do
    [[ ${old_state[$target]} ]] && continue
    [[ -f $target || -L $target ]] && created+=("$target")
  done
  in_batches rm -f -- "${created[@]}" || code=1
  for target in "${created[@]}"; do
    if exists "$target"; then
      report mixed "${target:1}" 'not removed'
      code=1
    else
      report restored "${target:1}"
    fi
  done
  remove_new_folders || code=1
  for record in "${old_folders[@]}"; do
    # shellcheck disable=SC2086
    restore_folder $record || code=1
  done
  read_states "${!old_state[@]}" || code=1
  for target in "${changed_targets[@]}"; do
    [[ ${file_state[$target]} == "${old_state[$target]}" ]] || restore_file "$target" || code=1
  done
  sync_changes && return "$code"
}

# Deletes what a finished transaction has left. If `scratch` is cut short, its run had done nothing yet.
sweep() {
  trap_signals
  read_stored journal read_journal_record "$state_folder/scratch" 2>/dev/null
  remove_stages && sweep_originals || return
  [[ $is_live ]] && rm -f /etc/systemd/system/{,multi-user.target.wants/}aks-bootstrap-recover.service "$state_folder/applier"
  rm -rf "${state_folder:?}"/{backups,check,held,awaiting-reboot,rebooted} && rm -f "$state_folder/scratch"
}

roll_back() {
  trap_signals
  read_stored journal read_journal_record "$state_folder/journal" && remove_stages || return
  # Once the rollback starts, a held change must no longer be confirmed, or be resumed after a boot.
  if [[ -e $state_folder/held ]]; then
    rm -f "$state_folder"/{awaiting-reboot,held} && sync "$state_folder" || return
  fi
  [[ $is_live ]] && undo_starts
  restore_files || return
  [[ $is_live ]] && restore_units
  close_journal || return
  [[ $is_live && -e $state_folder/rebooted ]] && put_back reboot_node
  [[ ! $is_mixed ]]
}

recover_journal() {
  local journal=$state_folder/journal code=0
  [[ ! -e $journal ]] || (roll_back) || code=1
  if [[ -e $journal ]]; then
    report mixed "${journal:1}" 'the rollback failed; remove the cause and run again'
    return 1
  fi
  # The backups may go only once the commit is on disk, and a run may have been killed before it was.
  [[ -e $state_folder/scratch ]] && sync "$state_folder" && (sweep)
  return "$code"
}

# The file in /run tells a caller that this is still the old boot.
reboot_node() {
  : >/run/aks-bootstrap-rebooting
  call_systemd --no-block reboot && return
  rm /run/aks-bootstrap-rebooting
  return 1
}

# Installs a unit that rolls back at the next boot, after a crash.
# A first boot needs none: until its marker is written, it runs again at every boot.
# shellcheck disable=SC2016
install_recovery() { # only: update
  local units=/etc/systemd/system unit=aks-bootstrap-recover.service
  [[ $is_live && ${plan[recovery-unit]} ]] || return 0
  find_anchor ./etc
  { declare -f && echo 'if (($#)); then "$@"; else applier_main recover; fi'; } >"$state_folder/applier" || return
  make_folders "$units/multi-user.target.wants" || return
  (umask 022 && echo "${plan[recovery-unit]}" >"$units/$unit") || return
  ln -sfT "../$unit" "$units/multi-user.target.wants/$unit"
}
