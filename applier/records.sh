# Plans, journals and ledgers are tab-separated fields between a versioned header and `#end`.
# Text in a plan is escaped for `printf %b`, so it is only ever printed, never evaluated.

# is_whole KIND ARRAY. The array goes by name, since a plan is too large to copy.
is_whole() {
  local -n records=$2
  [[ ${records[*]:0:2} == "#aks-bootstrap-$1"$'\t'1 && ${records[-1]} == '#end' ]]
}

# read_records KIND TEXT: splits TEXT into `record_fields`; fails unless it is whole.
read_records() {
  # shellcheck disable=SC2206
  record_fields=($2)
  is_whole "$1" record_fields
}

# write_records KIND LINES
write_records() {
  printf '#aks-bootstrap-%s\t1\n%s#end\n' "$@"
}

# A file is seven fields: kind, mode, digest, path, encoding, data, and the digest that the target
# must have first (or `any`). It belongs to the last `#hotfix` line before it, or else to the
# configuration. Any other line is a setting.
read_plan() {
  # shellcheck disable=SC2207
  plan_fields=($(cat))
  is_whole plan plan_fields || return
  local at key value section=config
  hotfix_sections=()
  for ((at = 2; at < ${#plan_fields[@]} - 1; at += 2)); do
    key=${plan_fields[at]:1}
    printf -v value %b "${plan_fields[at + 1]}"
    case $key in
      *file) section_files[$section]+=$at$'\t' at=$((at + 5)) ;;
      hotfix) section=$value hotfix_sections+=("$value") ;;
      *) plan_setting[$key]=$value ;;
    esac
  done
}

# write_content AT TARGET: prints the content of the plan's file at field AT.
write_content() {
  case ${plan_fields[$1 + 4]} in
    text) write_text "$1" ;;
    base64) echo "${plan_fields[$1 + 5]}" | base64 -d ;;
    delta) write_delta "$@" ;;
  esac
}

# bash's printf writes line by line, and echo all at once; but echo takes `-n` for an option.
write_text() {
  local text
  printf -v text %b "${plan_fields[$1 + 5]}"
  if [[ $text == -* ]]; then
    printf %s "$text"
  else
    echo -nE "$text"
  fi
}

# A delta is `start|count|text|…`: copy lines of the target, then add text.
write_delta() {
  if [[ ${file_state[$2]} == "${plan_fields[$1 + 2]} "* ]]; then
    cat "$2"
    return
  fi
  local lines IFS='|'
  mapfile lines <"$2"
  # shellcheck disable=SC2086
  set -- ${plan_fields[$1 + 5]}
  while [[ $1 =~ ^[0-9]+$ && $2 =~ ^[0-9]+$ ]]; do
    printf %s "${lines[@]:$1:$2}"
    printf %b "$3"
    shift 3 || return
  done
}
