version: "2"
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, rowserrcheck, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      # Only files that were read, never ones that were written, are closed by defer.
      exclude-functions: ["(*os.File).Close", "(*os.Root).Close", "(*database/sql.Rows).Close", "(io.ReadCloser).Close", "(*io.PipeReader).Close", "(*io.PipeWriter).Close"]
    depguard:
      rules:
        model:
          files: ["**/internal/model/**"]
          deny: [{pkg: podium/, desc: model imports nothing of ours}]
        plan:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: strict
          allow: [cmp, fmt, math, slices, strings, time, unicode, github.com/dustin/go-humanize, podium/internal/model, podium/internal/workflow]
        sql:
          files: ["**/internal/**", "!**/internal/store/**"]
          deny: [{pkg: database/sql, desc: all SQL is in store}]
        adapters:
          files: ["**/internal/agent/**", "!$test"]
          deny:
            - {pkg: os/exec, desc: an adapter holds protocol only}
            - {pkg: podium/internal/proc, desc: an adapter holds protocol only}
            - {pkg: podium/internal/store, desc: an adapter holds protocol only}
        faces:
          files: ["**/internal/cli/**", "**/internal/tui/**", "**/internal/web/**", "!$test"]
          deny: [{pkg: podium/internal/store, desc: a face calls a use case}]
        direction:
          files: ["**/internal/**", "!**/internal/cli/**"]
          deny: [{pkg: podium/internal/cli, desc: imports point from faces to use cases}]
        use-cases:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/tui/**", "!**/internal/web/**"]
          deny:
            - {pkg: podium/internal/tui, desc: imports point from faces to use cases}
            - {pkg: podium/internal/web, desc: imports point from faces to use cases}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
