#!/usr/bin/env bash
# Runs containerd and the kubelet, in a mount namespace where what they write stays in memory.
set -euo pipefail
[ "$PWD" = /run/cluster ] || { echo "Run this through bin/with-cluster." >&2 && exit 125; }
here=$(dirname "$(readlink -f "$0")")

"$here/images.sh"
mkdir cni
cp "$here"/{containerd.toml,kubelet.yaml} .
cp "$here/network.conflist" cni
ln -s "$CNI_PATH" cni-plugins
for folder in /var/lib /var/log; do
  [[ $here != "$folder"/* ]] || { echo "The checkout must not be in $folder." >&2 && exit 125; }
  mount -t tmpfs node "$folder"
done
mount --make-rshared /

# Every container gets this machine's /usr, read-only, which spares building a large image.
ctr oci spec | /usr/bin/python3 -I "$here/base_spec.py" >base-spec.json
# Together the pods would weigh as much as one thread of the tests.
if [ -e /sys/fs/cgroup/cpu/cpu.shares ]; then
  mkdir /sys/fs/cgroup/cpu/k8s.io
  echo 8192 >/sys/fs/cgroup/cpu/k8s.io/cpu.shares
fi
containerd --config containerd.toml >containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
for image in pause sandbox broken; do ctr -n k8s.io images import "$image.tar"; done

until [ -e api-is-up ]; do sleep 0.1; done
exec kubelet --config kubelet.yaml --kubeconfig admin.yaml --hostname-override 127.0.0.1 \
  --node-ip 10.99.0.1 >kubelet.log 2>&1
