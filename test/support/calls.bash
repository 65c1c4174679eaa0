# Loaded through BASH_ENV. With no PATH, bash hands every tool to this function, which writes a line to CALL_LOG and runs it.
# shellcheck shell=bash

tool_path=$PATH
# shellcheck disable=SC2123
PATH=/nonexistent

command_not_found_handle() {
  local IFS=' '
  echo "$*" >>"$CALL_LOG"
  unset BASH_ENV
  PATH=$tool_path exec "$@"
}
