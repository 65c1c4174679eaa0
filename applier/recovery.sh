# Rolling a change back. Every step can be repeated, so a crash in here is mended by running it again.

# The backup is linked or copied back, never moved. So a missing backup always means that it was lost, not used.
restore_file() {
  local backup=$backup_folder/${1:2} staged=${1%/*}/$stage_name
  if ! exists "$backup"; then
    report mixed "${1:1}" 'not restored; its backup is gone'
    is_mixed=1
  elif { [[ -d ${1%/*} ]] || make_folders "${1%/*}"; } &&
    { ln -PT "$backup" "$staged" 2>/dev/null || { cp -aT "$backup" "$staged" && sync -f "${1%/*}"; }; } && mv -fT "$staged" "$1"; then
    report restored "${1:1}"
  else
    report mixed "${1:1}" "not restored; its backup is ${backup:1}"
    rm -f "$staged"
    return 1
  fi
}

# Goes on after an error, to restore all that can be.
restore_files() {
  local target record created=() code=0
  for target in "${changed_targets[@]}"; do
    [[ ! ${old_state[$target]} && (-f $target || -L $target) ]] && created+=("$target")
  done
  in_batches rm -f -- "${created[@]}" || code=1
  for target in "${created[@]}"; do
    ! exists "$target" && report restored "${target:1}" && continue
    report mixed "${target:1}" 'not removed'
    code=1
  done
  [[ $record_version == 1 ]] || remove_new_folders || code=1
  for record in "${old_folders[@]}"; do
    # shellcheck disable=SC2086
    set -- $record
    install -d -m "$2" -o "$3" -g "$4" "$1" || [[ -d $1 ]] || code=1
  done
  read_states "${!old_state[@]}" || code=1
  for target in "${changed_targets[@]}"; do
    [[ ${file_state[$target]} == "${old_state[$target]}" || ! -L $target && $target -ef $backup_folder/$target ]] || restore_file "$target" || code=1
  done
  sync_changes && return "$code"
}

# Deletes what a finished transaction has left. If `scratch` is cut short, its run had done nothing yet.
sweep() {
  trap_signals
  read_records journal read_journal_record <"$scratch_file" 2>/dev/null
  remove_stages || return
  # Version 1 made its new folders before its journal, and may list one twice.
  [[ $record_version == 1 ]] && remove_new_folders 2>/dev/null
  # Originals that no ledger names are from a change that did not commit.
  [[ ! $originals_folder ]] || is_in_ledger ledger "$originals_folder/" || is_in_ledger instance-ledger "$originals_folder/" ||
    rm -rf "${state_folder:?}/$originals_folder"
  [[ $is_live ]] && rm -f $unit_folder/{,multi-user.target.wants/}aks-bootstrap-recover.service "$state_folder/applier"
  rm -rf "$backup_folder" "${state_folder:?}"/{check,held,awaiting-reboot,rebooted} "$scratch_file"
}

roll_back() {
  trap_signals
  read_records journal read_journal_record <"$journal_file" && remove_stages || return
  # Once the rollback starts, a held change must no longer be confirmed, or be resumed after a boot.
  [[ ! -e $state_folder/held ]] || { rm -f "$state_folder"/{awaiting-reboot,held} && sync "$state_folder"; } || return
  [[ $is_live ]] && undo_starts
  restore_files || return
  [[ $is_live ]] && restore_units
  close_journal || return
  [[ ! -e $state_folder/rebooted || ! $is_live ]] || put_back reboot_node
  [[ ! $is_mixed ]]
}

recover_journal() {
  local code=0
  if [[ -e $journal_file ]]; then
    (roll_back) || code=1
    [[ -e $journal_file ]] && report mixed "${journal_file:1}" 'the rollback failed; remove the cause and run again' && return 1
  fi
  [[ -e $scratch_file ]] || return "$code"
  # The backups may go only once the commit is on disk, and a run may have been killed before it was.
  sync "$state_folder" && (sweep)
  return "$code"
}

# Installs a unit that rolls back at the next boot, after a crash.
# A first boot needs none: until its marker is written, it runs again at every boot.
# shellcheck disable=SC2016
install_recovery() {
  [[ $is_live && ${plan[recovery-unit]} ]] || return 0
  local unit=aks-bootstrap-recover.service
  find_anchor ./etc
  { declare -f && echo '(($#)) || set -- applier_main recover; "$@"'; } >"$state_folder/applier" &&
    make_folders "$unit_folder/multi-user.target.wants" &&
    (umask 022 && echo "${plan[recovery-unit]}" >"$unit_folder/$unit") &&
    ln -sfT "../$unit" "$unit_folder/multi-user.target.wants/$unit"
}
