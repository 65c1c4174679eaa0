# Chooses the hotfix that fits this node. A section is named `distros:base:patch:digest`,
# where an empty base or patch fits any image, and only a hosted package has a digest.

# os-release is read, never sourced.
identify_distro() {
  read_node_file /etc/os-release || read_node_file /usr/lib/os-release
  node_text=" ${node_text//[\"\']/} "
  case ${node_text//[^!-~]/ } in
    *' VARIANT_ID=osguard '*) node_distro=osguard ;;
    *' VARIANT_ID=azurecontainerlinux '* | *' ID=azurecontainerlinux '*) node_distro=acl ;;
    *' ID=ubuntu '*) node_distro=ubuntu ;;
    *' ID=flatcar '*) node_distro=flatcar ;;
    *' ID=mariner '* | *' ID=azurelinux '*) node_distro=azurelinux ;;
    *) node_distro=other ;;
  esac
}

# The node's own word overrides the plan's. A word that is no version fits no versioned hotfix.
identify_image() {
  local pattern='([0-9]{6}\.[0-9]{2})\.([0-9]+)'
  resolve_path /opt/azure/containers/aks-node-controller
  if [[ ! -x $resolved_path || ! $(timeout 10 "$resolved_path" version 2>/dev/null) =~ $pattern ]]; then
    read_node_file /etc/aks-bootstrap/image-version
    node_text=${node_text:-${plan_setting[image]}}
    [[ $node_text =~ $pattern ]]
  fi
  node_base=${BASH_REMATCH[1]:-${node_text:+unknown}} node_patch=${BASH_REMATCH[2]:-0}
}

# Sets `chosen_section`, and for a hosted package `chosen_version` and `chosen_digest`.
choose_section() {
  for chosen_section in "${hotfix_sections[@]}"; do
    [[ $chosen_section =~ ^(.*):(.*):([0-9]*):(.*)$ ]] || continue
    set -- "${BASH_REMATCH[@]:1}"
    chosen_version=$2.$3 chosen_digest=$4
    [[ ,$1, == *,$node_distro,* ]] || continue
    [[ ! $2 || ! $node_base ]] && return
    [[ $2 == "$node_base" ]] && { [[ ! $3 ]] || ((10#$3 > 10#$node_patch)); } && return
  done
  return 1
}

want_chosen_section() {
  report_line selected hotfix "$chosen_section"
  want_section "$chosen_section" replace-only
}

# What a FlexNode has put there since is newer than the custom data.
yield_to_ledger() {
  local target
  read_ledger
  for target in "${wanted_targets[@]}"; do
    [[ $old_ledger == *$'\t'$target$'\n'* ]] || continue
    report_line skipped hotfix "${target:1} is now managed over SSH"
    exit 0
  done
}

want_hotfix() {
  [[ ${hotfix_sections[*]}${plan_setting[follow]} ]] || return
  identify_distro
  identify_image
  local reason="none fits $node_distro, image ${node_base:-unknown}.$node_patch"
  [[ ${plan_setting[follow]} ]] && follow_channel && return
  if ! choose_section; then
    [[ ${plan_setting[required]} ]] && refuse_plan hotfix "required, but $reason"
    report_line skipped hotfix "$reason"
  elif [[ $chosen_digest ]]; then
    want_download || refuse_plan hotfix 'could not be downloaded'
  else
    want_chosen_section
  fi
}

want_boot_hotfix() {
  want_hotfix
  yield_to_ledger
}
