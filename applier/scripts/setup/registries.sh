#!/bin/bash
# containerd 1.x reads hosts.toml only if its own config says where. That config is the image's, so we only check it.

set -- /etc/containerd/certs.d/*/hosts.toml
[[ -e $1 ]] || exit 0
config=$(containerd config dump 2>/dev/null) || exit 0
[[ $config =~ config_path\ =\ .[^$'\n']*/etc/containerd/certs\.d ]] && exit
# From version 2 of containerd, whose config has version 3, that folder is the default.
[[ $config =~ (^|$'\n')version\ =\ [3-9] && ! $config =~ [[:space:]]config_path\ =\ ./ ]] && exit
printf 'warning\tregistries\t%s\n' 'not in effect until /etc/containerd/config.toml sets the config_path of its registry section to /etc/containerd/certs.d'
