# shellcheck shell=dash
# The guest's first process. It runs its arguments, which are variables and then a command, in the
# image and on the channel. Nothing is left to run afterwards, so the machine ends.
set -eu
trap '/busybox reboot -f' EXIT
root=/share/root
mount() { /busybox mount "$@"; }

mount --bind $root $root
mount -t proc proc $root/proc
mount -t sysfs sysfs $root/sys
mount -t cgroup2 cgroup2 $root/sys/fs/cgroup
mount -t devtmpfs devtmpfs $root/dev
/busybox mkdir $root/dev/shm
mount -t ext4 -o nosuid,nodev,noinit_itable $root/dev/vda $root/run/disk

# QEMU announces the port in its own time, and its name last.
until /busybox grep -qs channel $root/sys/class/virtio-ports/*/name; do /busybox usleep 2000; done
for port in "$root"/dev/vport*; do
  # A port can be opened only once.
  /busybox env -i -- "$@" 0<>"$port" 1>&0
done
