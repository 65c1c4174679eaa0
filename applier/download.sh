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

# fetch_file NAME [DIGEST]: sets `fetched_text`. The URL may be signed, so it goes in on
# standard input, never in the arguments.
fetch_file() {
  local pause
  adopt_proxy
  for pause in 0 1 2; do
    sleep "$pause"
    fetched_text=$(printf 'url="%s/%s%s"\n%s' "${plan_setting[url]}" "$1" "${plan_setting[query]}" "${plan_setting[curlrc]}" |
      curl -qgsSfLK - --proto =https -m "${plan_setting[seconds]}" | head -c 200M) || continue
    [[ $(echo "$fetched_text" | sha256sum) == "$2"* ]] && return
    report_line ignored "$1" 'wrong digest'
  done
  return 1
}

# A hosted stream gives files and nothing else: its settings are read into a throwaway.
read_hosted_plan() {
  local -A plan_setting
  read_plan < <(echo "$fetched_text")
}

want_download() {
  local hotfix_sections
  fetch_file "$chosen_version/$node_distro.plan" "$chosen_digest" && read_hosted_plan || return
  chosen_section=${hotfix_sections[0]}
  want_chosen_section
}

# The index is a plan of empty sections. Succeeds when the channel had the last word.
follow_channel() {
  local hotfix_sections
  if fetch_file index.txt && read_hosted_plan; then
    if ! choose_section; then
      report_line skipped hotfix "$reason"
      return
    fi
    want_download && return
  fi
  report_line ignored channel 'cannot be had; using the pin'
  return 1
}
