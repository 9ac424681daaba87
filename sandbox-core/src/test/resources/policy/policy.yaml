# Uses every key. PATH stands in for a secret because it is always set.
version: 1
allow:
  - packages.example.com
  - "*.example.com"
  - GET,HEAD docs.example.com/café
  - http://mirror.test:8080
hosts:
  mirror.test: 127.0.0.1
privateNetworks: [10.20.0.0/16]
trust: [ca.pem]
inspectAllTls: true
env:
  MODE: batch
credentials:
  - name: REPORTS_TOKEN
    fromEnv: PATH
    scope: ["GET api.example.com/v1/reports"]
    ttl: 5m
  - {name: API_KEY, fromEnv: PATH, header: X-Api-Key, scope: "http://mirror.test:8080"}
  - {name: GIT_TOKEN, fromEnv: PATH, username: git, scope: git.example.com, renewing: true}
limits:
  memory: 512MiB
  cpus: 0.5
  disk: 2GiB
  processes: 64
  bandwidth: 10MiB/s
  connections: 16
  dnsQuestions: 20
  output: 64KiB
  commandTimeout: 90s
  lifetime: 1h30m
  idle: 5m
