# The journal holds all that it takes to undo a change. docs/formats.md has its records.

# print_records KIND ITEM…
print_records() {
  local kind=$1 item
  for item in "${@:2}"; do print_record "$kind" "$item"; done
}

# shellcheck disable=SC2086
print_journal() {
  local target unit
  for target in "${changed_targets[@]}"; do print_record file "$target" "${old_state[$target]:-none}"; done
  for unit in "${!old_unit_state[@]}"; do print_record unit "$unit" "${old_unit_state[$unit]}"; done
  print_records anchor "${anchor_of[@]}"
  print_records new-folder "${new_folders[@]}"
  print_records disabled ${change[disabled]}
  print_records script "${due_scripts[@]}"
  print_records reload ${change[reload]}
  print_records originals ${change[originals]}
  in_batches stat -c "old-folder$tab%n$tab%a$tab%u$tab%g" -- "${old_folders[@]}"
}

read_journal_record() {
  local kind=$1 subject=$2 state=$3
  case $kind/$# in
    file/3) changed_targets+=("$subject") old_state[$subject]=${state#none} ;;
    unit/3) old_unit_state[$subject]=$state ;;
    anchor/2) anchor_of[$subject]=$subject ;;
    new-folder/2) new_folders+=("$subject") ;;
    old-folder/5) old_folders+=("${*:2}") ;;
    disabled/2) change[disabled]+=$subject$tab ;;
    script/5) due_scripts+=("${*:2}") ;;
    reload/2 | originals/2) change[$kind]=$subject ;;
    *) return 1 ;;
  esac
}
