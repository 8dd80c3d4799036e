package main

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// evictEvery is far shorter than a batch, so that little which one batch reads is still cached
// for the next.
const evictEvery = 100 * time.Millisecond

// keepEvicting takes a contestant's own files out of the page cache, again and again until ctx
// ends. Those are the files in its folders, and any that it holds open after unlinking them.
func keepEvicting(ctx context.Context, pid int, folders []string) {
	for pulse := time.Tick(evictEvery); ctx.Err() == nil; <-pulse {
		if err := evict(append(filesIn(folders), unlinkedFiles(pid)...)); err != nil {
			log.Printf("the page cache still helps this contestant: %v", err)
			return
		}
	}
}

// evict passes over the files that have gone since they were listed.
func evict(paths []string) error {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		err = dropPages(file)
		file.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func filesIn(folders []string) (paths []string) {
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error { // never fails
			if err == nil && entry.Type().IsRegular() {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

func unlinkedFiles(pid int) (paths []string) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // The pattern is valid.
	for _, path := range descriptors {
		if target, err := os.Readlink(path); err == nil && strings.HasSuffix(target, " (deleted)") {
			paths = append(paths, path)
		}
	}
	return paths
}
