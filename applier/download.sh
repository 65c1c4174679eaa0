# Fetches a hotfix from a hosted channel. A download lives only in memory, so nothing that an
# earlier run fetched can be applied again.

# A boothook has no login environment, so the image's proxy is read from where it is set.
adopt_proxy() {
  local line
  read_node_file /etc/environment
  for line in ${node_text//[\"\']/}; do
    line=${line#export }
    [[ ${line,,} =~ ^(https|no)_proxy= ]] && export "${line?}"
  done
}

# fetch_file NAME [DIGEST]: sets `fetched`. The URL may be signed, so it goes in on
# standard input, never in the arguments.
fetch_file() {
  local pause
  adopt_proxy
  for pause in 0 1 2; do
    sleep "$pause"
    fetched=$(printf 'url="%s/%s%s"\n%s' "${plan[url]}" "$1" "${plan[query]}" "${plan[curl-config]}" |
      curl -qgsSfLK - --proto =https -m "${plan[download-timeout]}" | head -c 200M) || continue
    [[ $(echo "$fetched" | sha256sum) == "$2"* ]] && return
    report ignored "$1" 'wrong digest'
  done
  return 1
}

# The downloaded sections replace those of the plan.
read_hosted_plan() {
  hotfix_sections=()
  read_records plan read_file_record < <(echo "$fetched")
}

want_download() {
  fetch_file "$chosen_version/$node_distro.plan" "$chosen_digest" && read_hosted_plan || return
  chosen_section=${hotfix_sections[0]}
  want_chosen_section
}

# The index is a plan of empty sections. Succeeds if the channel gave an answer, even if that is "no hotfix".
follow_channel() {
  local pinned=("${hotfix_sections[@]}")
  if fetch_file index.txt && read_hosted_plan; then
    choose_section || { report_no_hotfix report skipped hotfix && return; }
    want_download && return
  fi
  hotfix_sections=("${pinned[@]}")
  report ignored channel 'could not be downloaded; using the version in the custom data'
  return 1
}
