version: "2"

run:
  build-tags: [real]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - wastedassign
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing may go unchecked.

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
