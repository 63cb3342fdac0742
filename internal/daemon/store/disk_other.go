//go:build !linux

package store

// Free implements Disk.
func (*Directory) Free() int64 { return unknownFree }
