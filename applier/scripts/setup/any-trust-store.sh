#!/bin/bash
# Rebuilds the trust store of a Linux whose family we do not know, and checks that it took the files given.

if command -v update-ca-certificates >/dev/null; then update-ca-certificates >/dev/null; else update-ca-trust; fi || exit
bundles=$(cat /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt 2>/dev/null)
for file; do
  [[ ! -e $file || $bundles == *"$(<"$file")"* ]] && continue
  echo "The trust store did not take $file. Put it in this distro's own folder, with files and onChange."
  exit 1
done
