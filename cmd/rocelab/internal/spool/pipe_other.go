//go:build !linux

package spool

import "os"

func enlarge(*os.File, int) {}
