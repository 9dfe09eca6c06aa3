version: "2"

run:
  build-tags: [editors, desktop, accuracy, voice]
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
    # Imports point one way, as the diagram in docs/architecture.md shows.
    depguard:
      rules:
        actions:
          files: ["${base-path}/actions/*.go", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens, opencode-lsp/agent$, opencode-lsp/actions/]
          deny: [{ pkg: opencode-lsp/, desc: "only cmd picks a backend" }]
        chat:
          files: ["${base-path}/actions/chat/**", "${base-path}/actions/bridge/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens, opencode-lsp/agent$, opencode-lsp/agent/policy, opencode-lsp/actions/command, opencode-lsp/actions/document, opencode-lsp/actions/editor, opencode-lsp/agent/tools, opencode-lsp/actions/task, opencode-lsp/actions/change, opencode-lsp/actions/prompt, opencode-lsp/actions/reply, opencode-lsp/actions/backend]
          deny: [{ pkg: opencode-lsp/, desc: "chat and bridge lie above task, and beside each other" }]
        setup:
          files: ["${base-path}/actions/setup/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/agent$, opencode-lsp/actions/command, opencode-lsp/actions/document, opencode-lsp/actions/editor, opencode-lsp/actions/ask, opencode-lsp/actions/backend]
          deny: [{ pkg: opencode-lsp/, desc: "setup knows no task" }]
        follow:
          files: ["${base-path}/actions/follow/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/agent$, opencode-lsp/agent/policy, opencode-lsp/actions/document, opencode-lsp/actions/editor, opencode-lsp/actions/backend]
          deny: [{ pkg: opencode-lsp/, desc: "follow knows no task" }]
        nextedit:
          files: ["${base-path}/actions/nextedit/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens, opencode-lsp/actions/command, opencode-lsp/actions/document, opencode-lsp/actions/editor, opencode-lsp/actions/change, opencode-lsp/actions/reply, opencode-lsp/actions/suggest]
          deny: [{ pkg: opencode-lsp/, desc: "nextedit knows no task" }]
        suggest:
          files: ["${base-path}/actions/suggest/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens, opencode-lsp/agent$, opencode-lsp/agent/policy, opencode-lsp/actions/document, opencode-lsp/actions/editor, opencode-lsp/actions/backend]
          deny: [{ pkg: opencode-lsp/, desc: "suggest knows no task" }]
        task:
          files: ["${base-path}/actions/task/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens, opencode-lsp/agent$, opencode-lsp/agent/policy, opencode-lsp/actions/command, opencode-lsp/actions/document, opencode-lsp/actions/editor, opencode-lsp/agent/tools, opencode-lsp/actions/change, opencode-lsp/actions/ask, opencode-lsp/actions/prompt, opencode-lsp/actions/reply, opencode-lsp/actions/backend, opencode-lsp/actions/page, opencode-lsp/actions/servers]
          deny: [{ pkg: opencode-lsp/, desc: "task lies below chat" }]
        features:
          files: ["${base-path}/actions/{change,ask,backend,page,servers,usage}/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens, opencode-lsp/agent$, opencode-lsp/agent/policy, opencode-lsp/actions/command, opencode-lsp/actions/document, opencode-lsp/actions/editor, opencode-lsp/actions/page]
          deny: [{ pkg: opencode-lsp/, desc: "these lie below task, and beside each other" }]
        pure:
          files: ["${base-path}/actions/{prompt,reply}/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens, opencode-lsp/agent$, opencode-lsp/actions/document]
          deny: [{ pkg: opencode-lsp/, desc: "prompt and reply are pure" }]
        editor:
          files: ["${base-path}/actions/editor/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens, opencode-lsp/actions/command, opencode-lsp/actions/document]
          deny: [{ pkg: opencode-lsp/, desc: "editor knows no feature" }]
        document:
          files: ["${base-path}/actions/{document,command}/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens]
          deny: [{ pkg: opencode-lsp/, desc: "document and command know no feature" }]
        opencode:
          files: ["${base-path}/agent/opencode/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/agent]
          deny: [{ pkg: opencode-lsp/, desc: "it lies below actions" }]
        tools:
          files: ["${base-path}/agent/tools/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens, opencode-lsp/agent$, opencode-lsp/agent/policy]
          deny: [{ pkg: opencode-lsp/, desc: "tools know no backend" }]
        policy:
          files: ["${base-path}/agent/policy/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/agent$]
          deny: [{ pkg: opencode-lsp/, desc: "policy knows no tool and no backend" }]
        contract:
          files: ["${base-path}/agent/*.go", "!$test"]
          allow: [$gostd]
        leaves:
          files: ["${base-path}/codelens/**", "${base-path}/internal/**", "${base-path}/clients/**", "!${base-path}/internal/testenv/**", "!$test"]
          list-mode: lax
          allow: [opencode-lsp/internal/, opencode-lsp/codelens]
          deny: [{ pkg: opencode-lsp/, desc: "leaves import only leaves" }]
        protocol:
          files: [$all, "!$test", "!${base-path}/lsp/**", "!${base-path}/internal/langserver/**", "!${base-path}/internal/testenv/**", "!${base-path}/test/**"]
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
