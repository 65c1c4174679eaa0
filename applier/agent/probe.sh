#!/bin/bash
# Prints how far a host has joined, changing nothing.

source ./common.sh

join_status() {
  if [[ -e $state_folder/joining ]]; then
    has_joined_late && echo joined || echo failed
  elif [[ -e $state_folder/joined ]]; then
    is_started && echo joined && return
    has_leftovers && echo broken || echo reset
  else
    is_started && echo foreign || echo none
  fi
}

echo "#agent $(join_status </dev/null)"
