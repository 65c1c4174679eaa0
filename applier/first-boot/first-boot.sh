# The first boot applies the hotfix and then the configuration. If the hotfix fails the boot goes on, unless it is
# required. If the configuration fails, it stops.

# Writes the two files that the CustomScript extension waits for and reads. provision.complete keeps a node from
# provisioning, so it is written only after it is listed in `reported`, for the next boot to delete.
# One that came with the image is not listed.
report_failure() {
  local reason="${1//$'\n'/; }; see ${state_folder:1}/status" code=$2 complete result files
  # Whatever JSON would have to escape becomes a space.
  reason=${reason//[^[:print:]]/ }
  resolve_path /opt/azure/containers/provision.complete
  complete=$REPLY
  resolve_path /var/log/azure/aks/provision.json
  result=$REPLY files=("$REPLY")
  [[ -e $complete ]] || files+=("$complete")
  printf '%s\n' "${files[@]}" >>"$state_folder/reported" && sync_changes &&
    make_folders "${complete%/*}" "${result%/*}" &&
    printf '{"ExitCode":"%s","Error":"aks-bootstrap: %s","Output":""}\n' "$code" "${reason//[\"\\]/ }" >"$result" &&
    : >>"$complete"
}

# Deletes the failure reports of an earlier boot.
withdraw_failure() {
  # shellcheck disable=SC2046
  [[ -e $state_folder/reported ]] && rm -f $(<"$state_folder/reported") && rm "$state_folder/reported"
}

# A FlexNode's files are newer than the custom data. If it has claimed any file of the hotfix, the whole hotfix is skipped.
want_boot_hotfix() { # only: hotfix
  local target
  want_hotfix
  [[ ${wanted_targets[0]} ]] || exit $((is_refused ? 2 : 0))
  read_foreign_claims
  for target in "${wanted_targets[@]}"; do
    [[ ${is_foreign[$target]} ]] || continue
    report skipped hotfix "${target:1} is now managed over SSH"
    exit 0
  done
}

# A FlexNode's claims count only on a retry. On the first attempt they came with the image, and are older than this plan.
want_boot_config() {
  local is_retry=$1
  [[ $is_retry ]] && read_foreign_claims
  want_config
}

# Succeeds if the ledger names an owner other than `boot` and `boot-hotfix`. It does not check the ledger's
# version, since that owner may be of a newer release.
has_later_owner() {
  local IFS=$'\n' line
  read_node_file "${ledger_file:1}"
  for line in $REPLY; do
    [[ $line =~ ^(file|unit)$tab(.*) && ${BASH_REMATCH[2]} != boot* ]] && return
  done
  return 1
}

# On the first attempt, a ledger can only be that of the instance from which this image was captured.
# Its files are the image's own now, so nothing will ever put back what they replaced.
forget_ledger() {
  local field copies=()
  read_node_file "${ledger_file:1}" || return 0
  for field in $REPLY; do
    [[ $field == originals-*/* ]] && copies+=("$state_folder/$field")
  done
  in_batches rm -f -- "$ledger_file" "${copies[@]}" || fail staging
  prune_originals "${copies[@]}"
}

apply_at_boot() {
  local is_retry=$1 code=0 hotfix=''
  [[ $is_retry ]] || forget_ledger
  # If a rollout has run since the last attempt, its files are newer than this plan.
  has_later_owner && return
  echo "${plan[booted-with]}" >"$state_folder/booted-with"
  [[ -e $state_folder/script-output ]] && rm "$state_folder/script-output"
  # Cancels a queued start, which would race with ours, and clears "active (exited)".
  [[ $is_live && ${plan[controller]} ]] && call_systemd stop "${plan[controller]}" # only: controller
  if [[ ${hotfix_sections[0]}${plan[follow]} ]]; then # only: hotfix
    # Each transaction has an owner of its own, or it would give back the other's files.
    plan[owner-id]=boot-hotfix
    hotfix=$(run_transaction want_boot_hotfix 2>&1)
    code=$?
    [[ $hotfix ]] && echo "$hotfix"
    if [[ $code == 4 || $code != 0 && ${plan[hotfix-required]} ]]; then return "$code"; fi
  fi
  plan[owner-id]=boot
  run_transaction want_boot_config "$is_retry" || return
  if [[ $is_live && ${plan[announce]} ]]; then
    HOTFIX_CODE=$code HOTFIX_REPORT=${hotfix::4096} run_script setup announce warn "${plan[announce]//\\/\\\\}"
  fi
}

# With its marker in place, a boot gets this far only because the controller never finished.
# A retry follows an attempt of this instance, with this plan.
first_boot() {
  local marker=$1 marker_file=$state_folder/booted booted='' is_retry=''
  [[ -e $marker_file ]] && booted=$(<"$marker_file")
  [[ $booted == *"$marker" ]] && is_retry=1
  [[ $booted == "attempted $marker" ]] || echo "attempted $marker" >"$marker_file"
  [[ $booted == "$marker" ]] || apply_at_boot "$is_retry" || return
  if [[ $is_live && ${plan[controller]} ]]; then # only: controller
    launch_controller || fail "${plan[controller]}"
  fi
  echo "$marker" >"$marker_file"
  sync_changes
  return 0
}
