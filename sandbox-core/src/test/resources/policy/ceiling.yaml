version: 1
allow: ["*.example.com", "http://mirror.test:8080"]
hosts: {mirror.test: 127.0.0.1}
privateNetworks: 10.0.0.0/8
trust: ca.pem
inspectAllTls: true
secrets:
  - {fromEnv: PATH, scope: api.example.com/v1}
  - {fromEnv: CORDON_NEVER_SET, scope: git.example.com}
maxTtl: 1h
limits: {memory: 4GiB, lifetime: 10m}
isolation: user-space-kernel
