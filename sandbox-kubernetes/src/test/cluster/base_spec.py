"""Turns containerd's default spec, on stdin, into one that binds this machine's /usr."""

import json
import sys

spec = json.load(sys.stdin)
# Kubernetes' containers have neither of these.
del spec["process"]["rlimits"]
spec["mounts"] = [mount for mount in spec["mounts"] if mount["destination"] != "/run"]
spec["mounts"].append(
    {"destination": "/usr", "type": "bind", "source": "/usr", "options": ["bind", "ro"]}
)
json.dump(spec, sys.stdout)
