# Fetches a hotfix from a hosted channel. A download lives only in memory, so nothing that an
# earlier run fetched can be applied again.

# A boothook has no login environment, so the image's proxy is read from where it is set.
adopt_proxy() {
  local line
  read_node_file /etc/environment
  for line in ${REPLY//[\"\']/}; do
    line=${line#export }
    [[ ${line,,} =~ ^(https|no)_proxy= ]] && export "${line?}"
  done
}

# The downloaded sections replace those of the plan. A channel's plans stay at version 1.
# The URL may be signed, so it goes in on standard input, never in the arguments.
fetch_plan() {
  local name=$1 digest=$2 pause text
  adopt_proxy
  for pause in 0 1 2; do
    sleep "$pause"
    text=$(printf 'url="%s/%s%s"\n%s' "${plan[url]}" "$name" "${plan[query]}" "${plan[curl-config]}" |
      curl -qgsSfLK - --proto =https -m "${plan[download-timeout]}" | head -c 200M) || continue
    if [[ $(echo "$text" | sha256sum) == "$digest"* ]]; then
      hotfix_sections=()
      read_records plan 1 read_file_record < <(echo "$text")
      return
    fi
    report ignored "$name" 'wrong digest'
  done
  return 1
}

want_download() {
  local distro=$1 digest=${2##*:} version=${2#*:}
  version=${version%:*}
  fetch_plan "${version/:/.}/$distro.plan" "$digest" && want_section "${hotfix_sections[0]}"
}

# The index is a plan of empty sections. Succeeds if the channel gave an answer, even if that is "no hotfix".
follow_channel() {
  local distro=$1 image=$2 pinned=("${hotfix_sections[@]}")
  if fetch_plan index.txt; then
    if ! choose_section "$distro" "$image"; then
      report_no_hotfix "$distro" "$image" report skipped hotfix
      return 0
    fi
    want_download "$distro" "$REPLY" && return
  fi
  hotfix_sections=("${pinned[@]}")
  report ignored channel 'could not be downloaded; using the version in the custom data'
  return 1
}
