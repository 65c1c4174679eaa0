# The first boot applies the hotfix and then the configuration. If the hotfix fails the boot goes on, unless it is
# required. If the configuration fails, it stops.

# Sets `complete_file` and `result_file`, which the CustomScript extension waits for and reads.
find_provision_files() {
  resolve_path /opt/azure/containers/provision.complete
  complete_file=$resolved_path
  resolve_path /var/log/azure/aks/provision.json
  result_file=$resolved_path
}

# report_failure REPORT EXIT-CODE. provision.complete keeps a node from provisioning, so it is written
# only after it is listed in `reported`, for the next boot to delete. One that came with the image is not listed.
report_failure() {
  local reason="${1//$'\n'/; }; see ${state_folder:1}/status" files
  # Whatever JSON would have to escape becomes a space.
  reason=${reason//[^[:print:]]/ }
  find_provision_files
  files=("$result_file")
  [[ -e $complete_file ]] || files+=("$complete_file")
  printf '%s\n' "${files[@]}" >>"$state_folder/reported" && sync_changes &&
    make_folders "${complete_file%/*}" "${result_file%/*}" &&
    printf '{"ExitCode":"%s","Error":"aks-bootstrap: %s","Output":""}\n' "$2" "${reason//[\"\\]/ }" >"$result_file" &&
    : >>"$complete_file"
}

# Deletes the failure reports of an earlier boot.
withdraw_failure() {
  # shellcheck disable=SC2046
  [[ -e $state_folder/reported ]] && rm -f $(<"$state_folder/reported") && rm "$state_folder/reported"
}

# If the controller's unit is enabled, the launcher script is not used, or the controller would run twice.
# The file in /run tells the boot script that the controller has been launched during this boot.
launch_controller() {
  local launcher=/opt/azure/containers/aks-node-controller-launcher.sh
  find_provision_files
  : >/run/aks-bootstrap-launched
  if [[ -e $complete_file ]]; then
    report skipped "${plan[controller]}" 'provision.complete exists'
  elif [[ ${plan[launcher]} && -f $launcher ]] && ! call_systemd -q is-enabled "${plan[controller]}"; then
    umask 022
    mkdir -p /var/log/azure
    env -u LC_ALL setsid bash "$launcher" &>/var/log/azure/aks-node-controller.output </dev/null 9<&- &
    umask 077
  else
    call_systemd --no-block start "${plan[controller]}"
  fi
}

# A FlexNode's files are newer than the custom data. If it has claimed any file of the hotfix, the whole hotfix is skipped.
want_boot_hotfix() {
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
  [[ $is_retry ]] && read_foreign_claims
  want_config
}

# Succeeds if the ledger names an owner other than `boot` and `boot-hotfix`. It does not check the ledger's
# version, since that owner may be of a newer release.
has_later_owner() {
  local IFS=$'\n' line
  [[ -e $ledger_file ]] || return
  for line in $(<"$ledger_file"); do
    [[ $line =~ ^(file|unit)$tab(.*) && ${BASH_REMATCH[2]} != boot* ]] && return
  done
  return 1
}

apply_at_boot() {
  local code hotfix
  # On the first attempt, a ledger can only be that of the instance from which this image was captured.
  [[ $is_retry ]] || rm -f "$ledger_file" || fail staging
  # If a rollout has run since the last attempt, its files are newer than this plan.
  has_later_owner && return
  echo "${plan[booted-with]}" >"$state_folder/booted-with"
  # Cancels a queued start, which would race with ours, and clears "active (exited)".
  [[ $is_live && ${plan[controller]} ]] && call_systemd stop "${plan[controller]}"
  # Each transaction has an owner of its own, or it would give back the other's files.
  plan[owner-id]=boot-hotfix
  hotfix=$(run_transaction want_boot_hotfix 2>&1)
  code=$?
  [[ $hotfix ]] && echo "$hotfix"
  [[ $code == 4 || $code != 0 && ${plan[hotfix-required]} ]] && return "$code"
  plan[owner-id]=boot
  run_transaction want_boot_config || return
  [[ ! $is_live || ! ${plan[announce]} ]] ||
    HOTFIX_CODE=$code HOTFIX_REPORT=${hotfix::4096} run_script setup announce warn "${plan[announce]//\\/\\\\}"
}

# With its marker in place, a boot gets this far only because the controller never finished.
first_boot() {
  local marker_file=$state_folder/booted booted=''
  [[ -e $marker_file ]] && booted=$(<"$marker_file")
  [[ $booted == *"$boot_marker" ]] && is_retry=1
  [[ $booted == "attempted $boot_marker" ]] || echo "attempted $boot_marker" >"$marker_file"
  [[ $booted == "$boot_marker" ]] || apply_at_boot || return
  [[ ! $is_live || ! ${plan[controller]} ]] || launch_controller || fail "${plan[controller]}"
  echo "$boot_marker" >"$marker_file"
  sync_changes
  return 0
}
