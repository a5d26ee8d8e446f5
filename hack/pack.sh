#!/usr/bin/env bash
# Packs kwatt and its NVML library, with completions, man pages and the licence, into an archive in
# FOLDER, beside its checksum. Below its one top folder, the archive is laid out like /usr/local.
set -euo pipefail
umask 022

if (($# != 3)); then
  echo "usage: $0 KWATT LIBRARY FOLDER" >&2
  exit 2
fi
kwatt=$1 library=$2 folder=$3
repository=$(dirname "$0")/..

version=$("$kwatt" --version)
name=kwatt-${version#kwatt }-$(uname -m)-linux

# Inside the folder, so that the last step is a rename.
mkdir -p "$folder"
draft=$(mktemp -d "$folder/.draft.XXXXXX")
trap 'rm -r "$draft"' EXIT
prefix=$draft/$name

install -D --strip "$kwatt" "$prefix/bin/kwatt"
install -D --strip "$library" "$prefix/lib/libnvidia_ml.so"
install -D --mode 644 "$repository/LICENSE" "$prefix/share/doc/kwatt/LICENSE"
"$kwatt" man "$prefix/share/man/man1"
for entry in bash:bash-completion/completions/kwatt zsh:zsh/site-functions/_kwatt \
  fish:fish/vendor_completions.d/kwatt.fish; do
  "$kwatt" completions "${entry%%:*}" | install -D --mode 644 /dev/stdin "$prefix/share/${entry#*:}"
done

(
  cd "$draft"
  tar --create --gzip --sort name --owner root:0 --group root:0 --file "$name.tar.gz" "$name"
  sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
)
mv "$prefix.tar.gz" "$prefix.tar.gz.sha256" "$folder"
echo "Wrote $folder/$name.tar.gz"
