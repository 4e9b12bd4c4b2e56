package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Neither git nor an agent flushes the files that it writes in a checkout. A power cut would leave
// them empty, and the next snapshot would take that for the agent's work. So they are flushed here.

// manyToFlush is the number of files from which it is quicker to flush their whole file system.
const manyToFlush = 1000

// flushFolder flushes a folder and all that is in it.
func flushFolder(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var names []string
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		if err == nil && len(names) >= manyToFlush {
			return fs.SkipAll
		}
		return cmp.Or(err, ctx.Err())
	})
	if err != nil {
		return err
	}
	return flushPaths(root, names)
}

// flushPaths flushes some paths in a folder, and the folders that lead to them. It leaves
// out those that cannot be opened, as when they have been deleted or are links to nowhere.
func flushPaths(root *os.Root, names []string) error {
	if len(names) >= manyToFlush {
		return flushFileSystem(root)
	}
	withFolders := map[string]bool{}
	for _, name := range names {
		for ; !withFolders[name]; name = path.Dir(name) {
			withFolders[name] = true
		}
	}
	return flushEach(slices.Collect(maps.Keys(withFolders)), func(name string) error {
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if isPassing(err) {
			return err
		} else if err != nil {
			return nil
		}
		defer file.Close()
		if err := file.Sync(); !errors.Is(err, syscall.EINVAL) { // which is the answer for a FIFO
			return err
		}
		return nil
	})
}

func flushFileSystem(root *os.Root) error {
	folder, err := root.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(folder.Fd())))
}

// flushEach flushes several files at a time, so that they can share a flush of the disk's cache.
func flushEach(paths []string, flush func(path string) error) error {
	const atOnce = 16
	for batch := range slices.Chunk(paths, atOnce) {
		errs := make([]error, len(batch))
		var group sync.WaitGroup
		for i, path := range batch {
			group.Go(func() { errs[i] = flush(path) })
		}
		group.Wait()
		if err := cmp.Or(errs...); err != nil {
			return err
		}
	}
	return nil
}
