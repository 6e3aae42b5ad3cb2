// Package advicetest tries the advice of lint and of a run: it pastes every fix, and looks at what changed.
//
// To try more random scenarios than 'make test' does:
//
//	go test ./lab/internal/test/advicetest -run Random -first 1000 -scenarios 2000
package advicetest
