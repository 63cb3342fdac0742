//go:build !linux

package store

import "os"

func newFile(file *os.File) File { return osFile{file} }
