version: "2"

run:
  build-tags: [editors, accuracy]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions: # nothing can be done when a terminal or a response's body fails
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.ReadCloser).Close
    gocritic:
      disabled-checks: [argOrder, ifElseChain] # both guess at intent, and mostly wrongly here
    nolintlint:
      require-explanation: true
      require-specific: true
    # Errors are sentences that the user reads, so they may have capitals and a full stop.
    staticcheck:
      checks: [all, -ST1005, -QF1001, -QF1008]
    revive:
      enable-default-rules: true
      rules:
        - { name: error-strings, disabled: true }
        - { name: unused-parameter, disabled: true }
    # Imports point one way: cmd → lsp → actions → {agent, codelens} → internal.
    depguard:
      rules:
        actions:
          files: ["${base-path}/actions/**", "!$test"]
          deny:
            - { pkg: opencode-lsp/lsp, desc: actions reach the editor through their own interface }
        agent:
          files: ["${base-path}/agent/**", "!$test"]
          deny:
            - { pkg: opencode-lsp/lsp, desc: it lies above agent }
            - { pkg: opencode-lsp/actions, desc: it lies above agent }
            - { pkg: opencode-lsp/codelens, desc: it lies beside agent }
        codelens:
          files: ["${base-path}/codelens/**", "!$test"]
          deny:
            - { pkg: opencode-lsp/lsp, desc: it lies above codelens }
            - { pkg: opencode-lsp/actions, desc: it lies above codelens }
            - { pkg: opencode-lsp/agent, desc: it lies beside codelens }
        leaves:
          files: ["${base-path}/internal/**", "${base-path}/clients/**", "!${base-path}/internal/testenv/**", "!$test"]
          deny:
            - { pkg: opencode-lsp/lsp, desc: leaves import only leaves }
            - { pkg: opencode-lsp/actions, desc: leaves import only leaves }
            - { pkg: opencode-lsp/agent, desc: leaves import only leaves }
            - { pkg: opencode-lsp/codelens, desc: leaves import only leaves }
        protocol:
          files: [$all, "!$test", "!${base-path}/lsp/**", "!${base-path}/internal/testenv/**", "!${base-path}/test/**"]
          deny:
            - { pkg: go.lsp.dev, desc: only lsp knows the protocol }
        testenv:
          files: [$all, "!$test", "!${base-path}/internal/testenv/**", "!${base-path}/test/**"]
          deny:
            - { pkg: opencode-lsp/internal/testenv, desc: it is for tests }

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [opencode-lsp]
