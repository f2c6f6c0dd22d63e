version: "2"

run:
  allow-parallel-runners: true
  build-tags: [stockkernel, soak]

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - dupl
    - durationcheck
    - errname
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - { pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$', msg: the engine takes the time as an argument }
        - { pattern: '^sync\.', msg: the engine takes no lock and starts no goroutine }
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        public-packages:
          files: ["**/packet/**", "**/classify/**", "**/shaper/**", "**/sched/**", "**/tun/**", "!$test"]
          deny:
            - { pkg: github.com/weir-shaper/weir/internal, desc: public packages are usable alone }
        engine:
          files: ["**/packet/**", "**/classify/**", "**/shaper/**", "**/sched/**", "**/internal/engine/**", "**/internal/autorate/**", "!$test", "!**/packettest/**"]
          deny:
            - { pkg: github.com/weir-shaper/weir/tun, desc: the engine knows no devices }
            - { pkg: github.com/vishvananda, desc: the engine knows no devices }
            - { pkg: github.com/songgao/water, desc: the engine knows no devices }
            - { pkg: golang.org/x/sys, desc: the engine makes no system calls }
            - { pkg: syscall, desc: the engine makes no system calls }
            - { pkg: os, desc: the engine makes no system calls }
            - { pkg: net$, desc: the engine makes no system calls }
            - { pkg: github.com/gopacket/gopacket, desc: it allocates on the packet path }
        below-classes:
          files: ["**/tun/**", "**/packet/**", "!$test"]
          deny:
            - { pkg: github.com/weir-shaper/weir/classify, desc: devices and packets know no classes }
            - { pkg: github.com/weir-shaper/weir/sched, desc: devices and packets know no classes }
            - { pkg: github.com/weir-shaper/weir/shaper, desc: devices and packets know no classes }
        commands:
          files: ["**/cmd/**", "!$test"]
          deny:
            - { pkg: github.com/weir-shaper/weir/tun, desc: commands only wire flags to internal packages }
            - { pkg: github.com/weir-shaper/weir/sched, desc: commands only wire flags to internal packages }
            - { pkg: github.com/weir-shaper/weir/classify, desc: commands only wire flags to internal packages }
        product:
          files: ["$all", "!$test", "!**/bench/**", "!**/e2e/**", "!**/scripts/**", "!**/internal/lab/**"]
          deny:
            - { pkg: github.com/weir-shaper/weir/bench, desc: benchmarks are no part of the product }
            - { pkg: github.com/weir-shaper/weir/internal/lab, desc: the lab is for tests and benchmarks }
  exclusions:
    presets:
      - std-error-handling
    rules:
      - { linters: [forbidigo], path: '_test\.go$' }
      - { linters: [forbidigo], path-except: '^(packet|classify|shaper|sched|internal/(engine|autorate))/' }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
