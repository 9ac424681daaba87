"""What runsc is told: its command line and the OCI bundle."""

from __future__ import annotations

import json
import os

from messages import Message

# The supervisor's. The workload has none over the sandbox's kernel, and cannot gain any.
CAPABILITIES = ["SETUID", "SETGID", "KILL", "CHOWN", "NET_ADMIN", "NET_BIND_SERVICE", "SYS_ADMIN"]
# With these it makes the layer and the user namespace of a workload that runs as root.
FOR_ROOT = ["DAC_OVERRIDE", "FOWNER", "FSETID", "MKNOD", "SETFCAP", "SYS_CHROOT"]
CONTAINER = "s"
# runsc tells the sandbox that it has as much memory as /proc/meminfo says, so that file is covered.
# Linux lets runsc mount a /proc of its own only while some other one is in full view.
RESIZED = "mount -n --bind proc /proc && mount -n --bind meminfo /proc/meminfo || exit; "
# A runsc that waited for the sandbox would hold 3 MB. Here cat waits, for its last error output.
DETACHED = "exec 3>&1; {{ {}; }} 2>&1 >&3 3>&- | cat >&2"
RUN = f'"$@" run --detach --bundle="$PWD" {CONTAINER}'
# gVisor starts while the JVM decrypts the checkpoint. The JVM sends a line once all of it is sound.
RESTORE = (
    f'"$@" create --bundle="$PWD" {CONTAINER} && read -r _ && '
    f'"$@" restore --detach --image-path="$0" --bundle="$PWD" {CONTAINER} || '
    # Or the empty sandbox would live on, and nobody would hear of the failure.
    f'"$@" delete --force {CONTAINER}'
)
# CHOWN to SETPCAP, NET_ADMIN, SYS_CHROOT, SYS_PTRACE and SYS_ADMIN
NEEDED_BY_ROOT = 0x1FF | 1 << 12 | 1 << 18 | 1 << 19 | 1 << 21


def _is_all_powerful() -> bool:
    """Root in a container is not, and so goes the same way as an ordinary user."""
    with open("/proc/self/status") as status:
        effective = next(int(line.split()[1], 16) for line in status if line.startswith("CapEff"))
    return os.geteuid() == 0 and effective & NEEDED_BY_ROOT == NEEDED_BY_ROOT


def command(launch: Message, folder: str) -> list[str]:
    # runsc starts in a PID namespace of its own, so the kernel ends every process of the sandbox
    # with the first. Its mounts go with the mount namespace, and it has no network itself.
    user = ["--user", "--map-root-user"] if not _is_all_powerful() else []
    restores = launch.has("restore")
    return [
        launch.text("unshare"),
        *user,
        *("--mount", "--net", "--ipc", "--pid", "--fork", "--kill-child"),
        f"--mount-proc={folder}/proc",
        *("/bin/sh", "-c", RESIZED + DETACHED.format(RESTORE if restores else RUN)),
        launch.text("restore") if restores else "sh",
        launch.text("runsc"),
        f"--root={folder}/runsc",
        "--network=none",
        "--overlay2=none",
        *launch.texts("flag"),
        f"--pod-init-config={folder}/trace.json",
        # The warden makes the cgroups, since runsc would only warn if it could not.
        "--ignore-cgroups",
    ]


def control_command(launch: Message, folder: str, launcher: int) -> list[str]:
    """Returns how to start runsc where it can see a sandbox that is running."""
    user = ["--user", "--preserve-credentials"] if not _is_all_powerful() else []
    nsenter = os.path.join(os.path.dirname(launch.text("unshare")), "nsenter")
    return [
        # The copy of unshare that AppArmor's profile is for lies alone.
        nsenter if os.path.exists(nsenter) else "/usr/bin/nsenter",
        *(f"--target={launcher}", *user, "--mount", "--net"),
        f"--pid=/proc/{launcher}/ns/pid_for_children",
        launch.text("runsc"),
        f"--root={folder}/runsc",
    ]


def write(launch: Message, folder: str) -> None:
    disk = folder + "/disk"
    os.mkdir(disk, 0o755)
    os.mkdir(folder + "/proc")
    with open(folder + "/meminfo", "w") as file:
        file.write(f"MemTotal: {launch.number('memory') >> 10} kB\n")
    names = CAPABILITIES + (FOR_ROOT if launch.has("asRoot") else [])
    capabilities = ["CAP_" + name for name in names]
    # These turn the bind mount into a file system of the sandbox's own, kept in one host file. The
    # workload's files never become host files, so it cannot plant links or setuid programs.
    disk_hints = {
        "type": "tmpfs",
        "share": "container",
        "source": disk,
        "options": f"rw,size={launch.number('disk')},mode=700",
    }
    env = dict(entry.split("=", 1) for entry in ["LANG=C.UTF-8", *launch.texts("env")])
    env["HOME"] = "/nonexistent"
    config = {
        "ociVersion": "1.0.2",
        "hostname": "sandbox",
        "root": {"path": launch.text("root"), "readonly": True},
        "process": {
            "user": {"uid": 0, "gid": 0},
            "args": launch.texts("arg"),
            "env": [f"{name}={value}" for name, value in env.items()],
            "cwd": "/",
            "noNewPrivileges": True,
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), capabilities),
            "rlimits": [{"type": "RLIMIT_NOFILE", "soft": 32768, "hard": 32768}],
        },
        "mounts": [
            _mount("proc", "proc", "/proc"),
            # The options are for the tmpfs that holds the controllers, which anyone could fill.
            _mount("cgroup", "cgroup", "/sys/fs/cgroup", "size=4k", "mode=755"),
            _mount("tmpfs", "tmpfs", "/run/cordon", "size=16m", "mode=755"),
            # Without this, runsc would add a /tmp of its own that has no cap.
            _mount("tmpfs", "tmpfs", "/tmp", "size=4k", "mode=755"),
            _mount("bind", disk, launch.text("diskMount"), "rw"),
            *(
                _mount("bind", source, target, "rbind", "ro", "nosuid", "nodev")
                for source, target in zip(launch.texts("source"), launch.texts("target"))
            ),
            *_python(launch),
            *_layout(launch, folder + "/host"),
        ],
        "annotations": {"dev.gvisor.spec.mount.disk." + k: v for k, v in disk_hints.items()},
        "linux": {
            "namespaces": [{"type": kind} for kind in ("pid", "ipc", "uts", "mount", "network")]
        },
    }
    with open(folder + "/config.json", "w") as file:
        file.write(json.dumps(config))
    with open(folder + "/trace.json", "wb") as trace:
        trace.write(launch.raw("trace"))


def _python(launch: Message) -> list[dict[str, object]]:
    """Returns the mounts of the Python that an image without one is lent."""
    if not launch.has("python"):
        return []
    target = launch.text("pythonMount")
    return [
        # The supervisor enters by its group. The workload has neither that nor the owner's id.
        _mount(
            "tmpfs", "tmpfs", os.path.dirname(target), "size=4k", "uid=65534", "gid=0", "mode=750"
        ),
        _mount("bind", launch.text("python"), target, "rbind", "ro", "nosuid", "nodev"),
    ]


def _layout(launch: Message, host: str) -> list[dict[str, object]]:
    """Returns the mounts from which the supervisor's layout.py works, and writes its plan."""
    if not launch.has("plan"):
        return []
    os.mkdir(host, 0o700)
    with open(host + "/plan", "wb") as file:
        file.write(launch.raw("plan"))
    mounts = [_mount("bind", host, "/run/host", "rbind", "ro")]
    for name, source in zip(launch.texts("lentName"), launch.texts("lentSource")):
        os.mkdir(f"{host}/{name}")
        mounts.append(_mount("bind", source, "/run/host/" + name, "rbind", "ro", "nosuid", "nodev"))
    points = launch.texts("point")
    return mounts + [_mount("tmpfs", "tmpfs", point, "size=4k", "mode=755") for point in points]


def _mount(kind: str, source: str, target: str, *options: str) -> dict[str, object]:
    return {"type": kind, "source": source, "destination": target, "options": options}
