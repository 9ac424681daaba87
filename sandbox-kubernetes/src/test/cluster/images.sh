#!/usr/bin/env bash
# Makes the test images in the current folder, out of this machine's own programs.
set -euo pipefail
shopt -s nullglob
umask 022

# Takes a name, which is also that of the folder to pack, the image's command, and perhaps its PATH.
pack() {
  local digest architecture
  mkdir "$1.image"
  tar -C "$1" -cf "$1.image/layer.tar" .
  digest=$(sha256sum <"$1.image/layer.tar")
  architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  cat >"$1.image/config.json" <<END
{"architecture": "$architecture", "os": "linux",
 "config": {"Cmd": $2, "Env": ["PATH=${3:-/usr/local/bin:/usr/bin:/bin}"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:${digest%% *}"]}}
END
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"localhost/$1:1\"], \"Layers\": [\"layer.tar\"]}]" \
    >"$1.image/manifest.json"
  tar -C "$1.image" -cf "$1.tar" config.json manifest.json layer.tar
}

mkdir pause
{ echo /bin/sleep && ldd /bin/sleep | grep -o '/[^ ]*'; } | xargs cp -L --parents -t pause
pack pause '["/bin/sleep", "infinity"]'

# Its PATH leads to no Python.
mkdir -p broken/usr
pack broken '["python3"]' /nowhere

mkdir -p sandbox/{usr,etc/ssl/certs,home,mnt,opt,root,run,tmp,var/tmp}
chmod 1777 sandbox/tmp sandbox/var/tmp
for path in /{bin,sbin,lib,lib64} /etc/{alternatives,ld.so.cache,fonts,matplotlibrc,java-*,python3*} \
  /etc/{os-release,mime.types,protocols,services,ssl/openssl.cnf,ssl/certs/ca-certificates.crt}; do
  [ ! -e "$path" ] || cp -a --parents "$path" sandbox
done
echo 'root:x:0:0:root:/root:/bin/bash' >sandbox/etc/passwd
echo 'root:x:0:' >sandbox/etc/group
pack sandbox '["python3"]'
