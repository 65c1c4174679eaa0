# Opens the journal and the ledger of release 0.1. Only a node that has refused a plan as `old-format` is sent this.
# It takes the place of `read_stored` and `meet_old_formats`.
#
# Old records are translated as they are read, and neither file is rewritten in place. So a dry run writes nothing,
# and release 0.1's own recovery can still finish after a crash. The next transaction replaces the ledger.

read_stored() {
  local kind=$1 reader=$2 file=$3 version=2
  if is_version_1 "$file"; then
    version=1 reader=upgrade_journal_record
    [[ $kind == ledger ]] && reader=upgrade_ledger_record
  fi
  read_records "$kind" "$version" "$reader" <"$file"
}

# Does what today's recovery would not: version 1 kept its backups in the stages, and removed folders in its sweep.
meet_old_formats() {
  [[ $run_mode == dry-run ]] && return
  if is_version_1 "$state_folder/journal"; then
    read_records journal 1 restore_staged_backup <"$state_folder/journal" || exit 4
  elif is_version_1 "$state_folder/scratch" && sync "$state_folder"; then
    (read_stored journal read_journal_record "$state_folder/scratch" && remove_stages && remove_new_folders) 2>/dev/null
  fi
}

# A backup that is missing has been put back already.
restore_staged_backup() {
  local kind=$1 target=$2 backup=${2%/*}/.aks-bootstrap-stage/old/${2##*/}
  [[ $kind/$# == replace/2 ]] || return $(($# != 2))
  if [[ -e $backup && ! $backup -ef $target ]] && ! mv -fT "$backup" "$target"; then
    report mixed "${target:1}" "not restored; its backup is ${backup:1}"
    exit 4
  fi
  [[ ! -d ${target%/*} ]] || sync -f "${target%/*}" || exit 4
}

upgrade_journal_record() {
  local kind=$1 subject=$2 folder folders
  case $kind/$# in
    reload/2) read_journal_record reload 1 ;;
    stop/2) read_journal_record unit "$subject" inactive ;;
    restart/2) read_journal_record unit "$subject" activating ;;
    replace/2) read_journal_record anchor "${subject%/*}" ;;
    create/2)
      read_journal_record anchor "${subject%/*}"
      read_journal_record file "$subject" none
      # It does not say whether a unit was enabled, so only one whose file it made is disabled again.
      [[ ${old_unit_state[${subject##*/}]} != inactive ]] || read_journal_record disabled "${subject##*/}"
      ;;
    folder/2)
      # It lists children first, and may list a folder twice.
      folders=("${new_folders[@]}") new_folders=("$subject")
      for folder in "${folders[@]}"; do
        [[ $folder == "$subject" ]] || new_folders+=("$folder")
      done
      ;;
    *) return 1 ;;
  esac
}

# Its third field is `original`, or how many folders we made. It had no ids, and used the owner's name for one.
upgrade_ledger_record() {
  local name=$1 state=$2 made=$3 target=$4 folder=$4 origin=none
  [[ $# == 4 && $made =~ ^(original|[0-9]+)$ ]] || return
  [[ $made == original ]] && origin=originals${target:1} made=0
  while ((made--)); do
    folder=${folder%/*}
    read_ledger_record folder "$folder"
  done
  read_ledger_record file "$name" "$name" "$state" "$origin" "${target:1}" "$target"
}
