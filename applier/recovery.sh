# The way back. Every step can be repeated, so a crash in here is mended by running it again.

# read_journal FILE: fills the caller's `journal_list`, a list for each kind of line.
read_journal() {
  read_records journal "$(<"$1")" || return
  local at
  for ((at = 2; at < ${#record_fields[@]} - 1; at += 2)); do
    journal_list[${record_fields[at]}]+=${record_fields[at + 1]}$'\t'
  done
}

# Goes on after an error, to restore all that can be.
restore_files() {
  local target backups backup code=0
  local -A folders
  for target in ${journal_list[replace]} ${journal_list[create]}; do
    backups=${target%/*}/$stage_name/old backup=$backups/${target##*/}
    [[ -d $backups ]] && folders[$backups]=1
    if [[ -e $backup ]]; then
      [[ $backup -ef $target ]] && continue
      mv -fT "$backup" "$target"
    else
      [[ -e $target && $'\t'${journal_list[create]} == *$'\t'$target$'\t'* ]] || continue
      rm -f "$target"
    fi && report_line restored "${target:1}" && continue
    report_line mixed "${target:1}" "not restored; the backups are in ${backups:1}"
    code=1
  done
  sync_folders "${!folders[@]}" && return "$code"
}

sweep_scratch() {
  [[ -e $scratch_file ]] || return 0
  local target
  local -A journal_list stages
  # A list that was cut short is from a run that had staged nothing yet.
  read_journal "$scratch_file"
  for target in ${journal_list[replace]} ${journal_list[create]}; do
    stages[${target%/*}/$stage_name]=1
  done
  remove_recovery
  rm -rf "${!stages[@]}" "$scratch_file"
  # shellcheck disable=SC2086
  [[ ${journal_list[folder]} ]] && rmdir ${journal_list[folder]} 2>/dev/null
}

recover_journal() {
  local -A journal_list
  if [[ -e $journal_file ]]; then
    if ! { read_journal "$journal_file" && restore_files && revert_services && close_journal; }; then
      report_line mixed "${journal_file:1}" 'remove the cause and run again'
      return 1
    fi
  elif [[ -e $scratch_file ]]; then
    # A run killed at its commit: the backups may go only once that is on disk.
    sync "$state_folder" || return
  fi
  sweep_scratch
  return 0
}

# A first boot needs no unit: until its marker is written, it runs again at every boot.
install_recovery() {
  [[ $is_live && ${plan_setting[recovery]} ]] || return 0
  local units=/etc/systemd/system unit=aks-bootstrap-recover.service
  { declare -f && echo 'applier_main recover'; } >"$state_folder/applier" &&
    install -Dm 644 <(echo "${plan_setting[recovery]}") "$units/$unit" &&
    install -d "$units/multi-user.target.wants" &&
    ln -sf "../$unit" "$units/multi-user.target.wants" &&
    sync -f "$units"
}

remove_recovery() {
  [[ $is_live ]] && rm -f /etc/systemd/system/{,multi-user.target.wants/}aks-bootstrap-recover.service "$state_folder/applier"
}
