# The way forward. Each folder with a change gets a hidden stage: new/ holds the files to come
# and old/ hard links to the ones they replace. Both ways are then renames, which need no space.

# `sync -f` flushes a whole file system: one call covers contents, modes and new folders alike.
sync_folders() {
  sync -f "$state_folder" "$@"
}

# add_journal_lines KIND LIST
add_journal_lines() {
  local item
  for item in $2; do
    journal_lines+=$1$'\t'$item$'\n'
  done
}

group_by_folder() {
  local target folder
  for target in "${changed_targets[@]}"; do
    folder=${target%/*}
    [[ ${folder_new[$folder]+seen} ]] || changed_folders+=("$folder") folder_new[$folder]=''
    if [[ -e $target ]]; then
      folder_old[$folder]+=$target$'\t'
      add_journal_lines replace "$target"
    else
      add_journal_lines create "$target"
    fi
    [[ ${change_source[$target]} == none ]] || folder_new[$folder]+=$folder/$stage_name/new/${target##*/}$'\t'
  done
}

make_stages() {
  local folder tops=() parts=() missing=()
  for folder in "${changed_folders[@]}"; do
    count_new_folders "$folder"
    ((folder_count)) && missing+=("$folder")
    # A power cut can leave a stage that no list names.
    [[ -e $folder/$stage_name ]] && rm -rf "${folder:?}/$stage_name"
    tops+=("$folder/$stage_name") parts+=("$folder/$stage_name"/{new,old})
  done
  add_journal_lines folder "$spare_folders"
  write_records journal "$journal_lines" >"$scratch_file" || return
  [[ ! ${missing[*]} ]] || install -d "${missing[@]}" || return
  # Plain mkdir fails on a stage that someone else made; g-s keeps a folder's group off our files.
  mkdir -m u=rwx,go=,g-s "${tops[@]}" "${parts[@]}" || return
  for folder in "${!folder_old[@]}"; do
    # The empty copy carries the SELinux label over to the new file.
    # shellcheck disable=SC2086
    ln -t "$folder/$stage_name/old" ${folder_old[$folder]} &&
      cp -a --attributes-only --no-preserve=mode,ownership,links -t "$folder/$stage_name/new" ${folder_old[$folder]} || return
  done
}

stage_files() {
  local target staged source mode
  local -A by_mode target_of
  for target in "${changed_targets[@]}"; do
    staged=${target%/*}/$stage_name/new/${target##*/} source=${change_source[$target]}
    case $source in
      none) ;;
      original) cp -a "$state_folder/originals/$target" "$staged" ;;
      ledger) echo "$new_ledger" >"$staged" ;;
      *)
        by_mode[${plan_fields[source + 1]}]+=$staged$'\t' target_of[$staged]=$target
        write_content "$source" "$target" >"$staged"
        ;;
    esac || return
  done
  for mode in "${!by_mode[@]}"; do
    # shellcheck disable=SC2086
    chmod -- "$mode" ${by_mode[$mode]} || return
  done
  measure_files "${!target_of[@]}"
  for staged in "${!target_of[@]}"; do
    target=${target_of[$staged]}
    [[ ${file_state[$staged]} == "${wanted_state[$target]}" ]] || fail_step "${target:1}" 'wrong digest or mode'
  done
}

keep_originals() {
  [[ ${new_originals[*]} ]] || return 0
  mkdir -p "$state_folder/originals" &&
    cp -a --parents --remove-destination --no-preserve=links -t "$state_folder/originals" "${new_originals[@]}"
}

open_journal() {
  sync_folders "${changed_folders[@]}" && mv "$scratch_file" "$journal_file" && sync "$state_folder"
}

swap_files() {
  local folder target
  for folder in "${changed_folders[@]}"; do
    # shellcheck disable=SC2086
    [[ ! ${folder_new[$folder]} ]] || mv -ft "$folder" ${folder_new[$folder]} || return
  done
  for target in "${changed_targets[@]}"; do
    [[ ${change_source[$target]} != none ]] || rm -f "$target" || return
  done
  sync_folders "${changed_folders[@]}"
}

# Leaves the journal open, and prints what a commit will have applied.
attempt_changes() {
  local journal_lines='' changed_folders=()
  local -A folder_old folder_new
  plan_changes "$1"
  plan_services
  [[ ${changed_targets[*]}$units_to_start ]] || return 0
  group_by_folder
  { make_stages && stage_files && keep_originals && install_recovery && open_journal; } || fail_step staging
  swap_files || fail_step renaming
  activate_services
  list_changes
}

close_journal() {
  [[ -e $journal_file ]] || return 0
  mv "$journal_file" "$scratch_file" || return
  sync "$state_folder" && return
  # The commit may not be on disk, so it does not count.
  mv "$scratch_file" "$journal_file"
  return 1
}

# run_transaction WANT. However the attempt's subshell ends, this shell is left to undo it.
run_transaction() {
  local applied code
  applied=$(attempt_changes "$1") && close_journal
  code=$?
  if ((code == 0)); then
    [[ $applied ]] && echo "$applied"
    sweep_scratch
    return 0
  fi
  recover_journal || return 4
  return $((code == 2 ? 2 : 3))
}
