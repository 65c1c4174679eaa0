#!/bin/bash
# Installs what the lab needs, and builds its guest image and Kubernetes binaries once, into a cache.
set -euo pipefail

[[ $EUID == 0 ]] || { echo 'The lab boots containers and mounts file systems, so it needs root.' >&2; exit 1; }

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pulumi-aks-bootstrap
host_packages=(mmdebstrap systemd-container iproute2 e2fsprogs xfsprogs attr openssh-client procps)
guest_packages=systemd,systemd-sysv,udev,dbus,cloud-init,openssh-server,systemd-container,iproute2,procps,sudo
guest_packages+=,containerd,containernetworking-plugins,busybox-static,nftables,curl,ca-certificates,tcsh,fish,ignition

install_host_packages() {
  dpkg -s "${host_packages[@]}" &>/dev/null && return
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${host_packages[@]}"
}

build_guest() {
  local root=$cache/guest-2 options=() file
  [[ -d $root ]] && return
  rm -rf "$root.draft"
  # The guest's packages come from wherever this machine's do.
  for file in /etc/apt/apt.conf /etc/apt/apt.conf.d/*; do
    grep -qs '^Acquire::' "$file" && options+=("--aptopt=$file")
  done
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
    [[ -s $file ]] && break
  done
  mmdebstrap --mode=root --variant=apt --include="$guest_packages" "${options[@]}" bookworm "$root.draft" "$file"
  # With any other data source, cloud-init would look for a metadata service.
  printf '%s\n' 'datasource_list: [NoCloud, None]' 'network: {config: disabled}' 'locale: false' \
    >"$root.draft/etc/cloud/cloud.cfg.d/99-lab.cfg"
  echo '127.0.0.1 localhost' >"$root.draft/etc/hosts"
  rm -f "$root.draft/etc/resolv.conf"
  : >"$root.draft/etc/resolv.conf"
  mv "$root.draft" "$root"
}

# from_conda FOLDER PACKAGE…
from_conda() {
  local prefix=$cache/$1
  [[ -e $prefix/complete ]] && return
  command -v micromamba >/dev/null || { echo 'Install micromamba: the lab takes Kubernetes from conda-forge.' >&2; exit 1; }
  rm -rf "$prefix"
  micromamba create -qy -p "$prefix" -c conda-forge "${@:2}"
  touch "$prefix/complete"
}

install_kubernetes() {
  local version
  from_conda kubernetes-1.34.3 kubernetes-{server,node,client}=1.34.3 etcd
  # One kubelet for each other release whose flags we claim to know.
  for version in 1.29.4 1.30.3 1.31.4 1.32.3 1.33.4; do
    from_conda "kubernetes-$version" "kubernetes-node=$version"
  done
}

mkdir -p "$cache"
install_host_packages
build_guest
install_kubernetes
