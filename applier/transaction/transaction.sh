# Making a change. New files wait in a hidden stage near their place, so that putting them there is a rename.
# The stages are gone before any unit is started or checked, and the backups lie in the state folder.

# copy_files FOLDER TARGET…
copy_files() {
  mkdir -p "$1" && in_batches cp -a --no-preserve=links --parents -t "$1" -- "${@:2}"
}

keep_originals() {
  local target copies=()
  [[ ${change[originals]} ]] || return 0
  for target in "${wanted_targets[@]}"; do
    [[ ${claim_origin[$target]} == "${change[originals]}"/* ]] && copies+=("$target")
  done
  copy_files "$state_folder/${change[originals]}" "${copies[@]}"
}

# A backup is a hard link, which takes no space, or else a copy.
back_up_files() {
  local backups=$state_folder/backups target existing=() unlinked=()
  for target in "${changed_targets[@]}"; do
    [[ ${old_state[$target]} ]] && existing+=("$target")
  done
  [[ ! -e $backups ]] || rm -rf "$backups" || return
  mkdir "$backups" || return
  in_batches cp -lP --parents -t "$backups" -- "${existing[@]}" 2>/dev/null && return
  for target in "${existing[@]}"; do
    exists "$backups/$target" || unlinked+=("$target")
  done
  copy_files "$backups" "${unlinked[@]}"
}

remove_stages() {
  local stage stages=()
  for stage in "${anchor_of[@]/%//.aks-bootstrap-stage}"; do
    [[ -e $stage ]] && stages+=("$stage")
  done
  in_batches rm -rf -- "${stages[@]}"
}

# Sets `stage_of` for each folder that gets a file.
make_stages() {
  local target folder top
  local -A tops replaced
  for target in "${changed_targets[@]}"; do
    [[ ${verb_of[$target]} == removed ]] && continue
    folder=${target%/*} top=${anchor_of[${target%/*}]}/.aks-bootstrap-stage
    [[ ${stage_of[$folder]} ]] || tops[$top]=1 stage_of[$folder]=$top/${#stage_of[@]}
    if [[ ${wanted_file[$target]} && -f $target && ! -L $target ]]; then replaced[$folder]+=$target$tab; fi
  done
  # A power cut can leave a stage that no journal lists, so remove any first. Without -p, mkdir fails if someone
  # else makes one in between. g-s stops our files from inheriting the folder's group.
  remove_stages && in_batches mkdir -m u=rwx,go=,g-s -- "${!tops[@]}" "${stage_of[@]}" || return
  for folder in "${!replaced[@]}"; do
    # The empty copy carries the SELinux label over to the new file.
    # shellcheck disable=SC2086
    in_batches cp -a --attributes-only --no-preserve=mode,ownership,links -t "${stage_of[$folder]}" -- ${replaced[$folder]} || return
  done
}

# shellcheck disable=SC2086
stage_files() {
  local target folder staged file access ids
  local -A by_access target_of originals
  make_stages || return
  for target in "${changed_targets[@]}"; do
    staged=${stage_of[${target%/*}]}/${target##*/} file=${wanted_file[$target]}
    if [[ $file ]]; then
      by_access[${wanted_state[$target]#* }]+=$staged$tab target_of[$staged]=$target
      write_content "$file" "$target" >"$staged"
    elif [[ ${wanted_state[$target]} == link* ]]; then
      ln -sT "${wanted_state[$target]#* }" "$staged"
    elif [[ $target == "$ledger_file" ]]; then
      echo "${change[ledger]}" >"$staged"
    elif [[ ${verb_of[$target]} == reverted ]]; then
      originals[${staged%/*}]+=$state_folder/${claim_origin[$target]}$tab
    fi || return
  done
  for folder in "${!originals[@]}"; do
    in_batches cp -a --no-preserve=links -t "$folder" -- ${originals[$folder]} || return
  done
  for access in "${!by_access[@]}"; do
    ids=${access#* }
    [[ $ids == "$EUID ${GROUPS[0]}" ]] || in_batches chown "${ids/ /:}" -- ${by_access[$access]} || return
    in_batches chmod "${access%% *}" -- ${by_access[$access]} || return
  done
  read_states "${!target_of[@]}" || return
  for staged in "${!target_of[@]}"; do
    target=${target_of[$staged]}
    [[ ${file_state[$staged]} == "${wanted_state[$target]}" ]] || fail "${target:1}" 'staged with the wrong digest, mode or owner'
  done
}

# Writes `scratch`, and all that a rollback will need.
prepare_journal() {
  local journal
  [[ ${change[reload]} ]] && find_anchor ./etc
  # A failed sweep can leave this file behind, and it would make a rollback of this change reboot the node.
  [[ ! -e $state_folder/rebooted ]] || rm "$state_folder/rebooted" || return
  journal=$(print_journal) && write_records journal "$journal" >"$state_folder/scratch" || return
  keep_originals && back_up_files || return
  install_recovery # only: update
}

open_journal() {
  sync_changes || return
  [[ -e $state_folder/journal ]] && return
  mv "$state_folder"/{scratch,journal} && sync "$state_folder"
}

swap_files() {
  local target folder removed=()
  local -A incoming
  for target in "${changed_targets[@]}"; do
    if [[ ${verb_of[$target]} == removed ]]; then
      removed+=("$target")
    else
      incoming[${target%/*}]+=${stage_of[${target%/*}]}/${target##*/}$tab
    fi
  done
  in_batches rm -f -- "${removed[@]}" && in_batches rmdir --ignore-fail-on-non-empty -- "${old_folders[@]}" || return
  make_folders "${new_folders[@]}" || return
  for folder in "${!incoming[@]}"; do
    # shellcheck disable=SC2086
    in_batches mv -ft "$folder" -- ${incoming[$folder]} || return
  done
  remove_stages
}

# try_changes WANT…: leaves the journal open, and prints what a commit will have applied.
try_changes() {
  plan_changes "$@"
  [[ $is_refused ]] && exit 2
  [[ ${changed_targets[0]}${due_actions[0]} ]] || return 0
  prepare_journal || fail staging
  # Units stop before anything is staged, so that they never see a stage.
  if [[ ${units_to[stop]} ]]; then
    open_journal || fail staging
    # shellcheck disable=SC2086
    stop_units ${units_to[stop]} || fail_unless_release stop
  fi
  { stage_files && open_journal; } || fail staging
  swap_files || fail renaming
  sync_changes || fail syncing
  activate_units
  [[ ${change[files]} && ! ${change[reboot]} ]] && run_check # only: update
  list_changes 2>&1
}

close_journal() {
  [[ -e $state_folder/journal ]] || return 0
  mv "$state_folder"/{journal,scratch} || return
  sync "$state_folder" && return
  # The commit may not be on disk, so it does not count.
  mv "$state_folder"/{scratch,journal} || exit 4
  return 1
}

# run_transaction WANT…. However the attempt's subshell ends, this shell is left to undo it.
run_transaction() {
  local applied code finish=close_journal
  [[ ${plan[hold]} ]] && finish=hold_journal # only: update
  applied=$(try_changes "$@") && "$finish"
  code=$?
  if ((code == 0)); then
    [[ $applied ]] && echo "$applied"
    [[ -e $state_folder/scratch ]] && (sweep)
    [[ ${plan[release]} ]] && rm -f "$state_folder/script-output" # only: update
    return 0
  fi
  recover_journal || return 4
  return $((code == 2 ? 2 : 3))
}
