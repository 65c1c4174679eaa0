# Reads a plan. Its text is escaped for `printf %b`, so it is only ever printed, never evaluated.

# A file belongs to the last `#hotfix` before it, or else to the configuration. A downloaded plan is read
# only by this function, so it can bring files and nothing else.
read_file_record() {
  local number=${#file_path[@]} path
  case $1/$# in
    '#file/'[79] | '#secret-file/'[79] | '#stock-file/7')
      printf -v path %b "$4"
      file_kind+=("$1") file_mode+=("$2") file_digest+=("$3") file_path+=("$path")
      file_encoding+=("$5") file_data+=("$6") file_base+=("$7") file_owner+=("${8#-}") file_mode_origin+=("$9")
      section_files[${last_section-config}]+=$number$tab
      ;;
    '#hotfix/2') last_section=$2 hotfix_sections+=("$2") ;;
    *) return 1 ;;
  esac
}

# Any other record but an action is a name and a value. docs/formats.md says what each means.
read_plan_record() {
  read_file_record "$@" && return
  local name=${1:1} value=''
  [[ $1/$# == '#action/6' && $2 =~ ^(drain|setup|run|restart|try-restart|reload|reboot)$ ]] && actions+=("${*:2}") && return
  (($# == 2)) || return
  case $name in
    image-version | custom-image | hotfix-required | url | query | curl-config | download-timeout | follow) ;;
    enable | enable-in-background | disable | mask | unmask) ;;
    required-service | kubelet-path | controller | launcher | announce | booted-with) ;;
    check | check-timeout | lock-timeout | recovery-unit | hold | owner-id | owner-name | former-owner | release) ;;
    *) return 1 ;;
  esac
  printf -v value %b "$2"
  plan[$name]+=${plan[$name]:+$tab}$value
}

# write_content FILE TARGET: prints the content of the plan's file with that number.
write_content() {
  case ${file_encoding[$1]} in
    text) write_text "$1" ;;
    base64) echo "${file_data[$1]}" | base64 -d ;;
    delta) write_delta "$@" ;;
  esac
}

# bash's printf writes line by line, and echo all at once; but echo takes `-n` for an option.
write_text() {
  local text=''
  printf -v text %b "${file_data[$1]}"
  if [[ $text == -* ]]; then
    printf %s "$text"
  else
    echo -nE "$text"
  fi
}

# A delta is `start|count|text|…`: copy lines of the target, then add text.
write_delta() {
  if [[ ${file_state[$2]} == "${file_digest[$1]} "* ]]; then
    cat "$2"
    return
  fi
  local lines IFS='|'
  mapfile lines <"$2"
  # shellcheck disable=SC2086
  set -- ${file_data[$1]}
  while [[ $1 =~ ^[0-9]+$ && $2 =~ ^[0-9]+$ ]]; do
    printf %s "${lines[@]:$1:$2}"
    printf %b "$3"
    shift 3 || return
  done
}
