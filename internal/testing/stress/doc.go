// Package stress checks what a job uses over a long time, at ten times the usual
// size, and at the end of its memory. Its tests are behind the build tag "chaos",
// need Linux, and are not for CI: see make soak, make stress and docs/limits.md.
package stress
