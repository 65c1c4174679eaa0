#!/bin/bash
# Runs the lab's tests in network and mount namespaces of their own, so that no link, address or mount
# of theirs is ever seen by this machine. Arguments go to mocha.
set -euo pipefail

bash "$(dirname "$0")/install.sh"
npm run -s pulumi-path >/dev/null
# shellcheck disable=SC2016
exec unshare --net --mount bash -ec '
  mount -t tmpfs tmpfs /run
  ip link set lo up
  exec npx mocha "$@"' - "$@"
