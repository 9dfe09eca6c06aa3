// Package windows tests the Windows archive with the real OpenCode and Git's shell. `make test-windows` runs it under Wine.
//
// Under Wine that shell cannot fork, so the tests' lines use only its built-in commands.
package windows
