# The journal holds all that it takes to undo a change. docs/formats.md has its records.

print_journal() {
  local target
  for target in "${changed_targets[@]}"; do
    print_record file "$target" "${old_state[$target]:-none}"
  done
  for target in "${anchor_of[@]}"; do
    print_record anchor "$target"
  done
  for target in "${new_folders[@]}"; do
    print_record new-folder "$target"
  done
  for target in "${!old_unit_state[@]}"; do
    print_record unit "$target" "${old_unit_state[$target]}"
  done
  for target in "${was_disabled[@]}"; do
    print_record disabled "$target"
  done
  for target in "${due_scripts[@]}"; do
    print_record script "$target"
  done
  [[ $needs_reload ]] && print_record reload 1
  [[ $originals_folder ]] && print_record originals "$originals_folder"
  in_batches stat -c "old-folder$tab%n$tab%a$tab%u$tab%g" -- "${old_folders[@]}"
}

read_journal_record() {
  case $record_version/$1/$# in
    2/file/3) changed_targets+=("$2") old_state[$2]=${3#none} ;;
    2/anchor/2) anchor_of[$2]=$2 ;;
    2/new-folder/2) new_folders+=("$2") ;;
    2/old-folder/5) old_folders+=("$2$tab$3$tab$4$tab$5") ;;
    2/originals/2) originals_folder=$2 ;;
    2/unit/3) old_unit_state[$2]=$3 ;;
    2/disabled/2) was_disabled+=("$2") ;;
    2/script/5) due_scripts+=("${*:2}") ;;
    ?/reload/2) needs_reload=1 ;;
    # Version 1 did not say whether a unit was enabled, so only one whose file it made is disabled again.
    1/stop/2) old_unit_state[$2]=inactive ;;
    1/restart/2) old_unit_state[$2]=activating ;;
    1/create/2)
      changed_targets+=("$2") anchor_of[$2]=${2%/*}
      [[ ${old_unit_state[${2##*/}]} != inactive ]] || was_disabled+=("${2##*/}")
      ;;
    1/replace/2) restore_v1_file "$2" "${2%/*}/$stage_name/old/${2##*/}" ;;
    1/folder/2) new_folders=("$2" "${new_folders[@]}") ;;
    *) return 1 ;;
  esac
}

# restore_v1_file TARGET BACKUP. Version 1 kept a backup in the stage, so it goes back before the stages go.
restore_v1_file() {
  anchor_of[$1]=${1%/*}
  [[ ! -e $journal_file || ! -e $2 || $2 -ef $1 ]] || { mv -fT "$2" "$1" && sync -f "$1"; }
}
