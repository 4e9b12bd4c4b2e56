//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
)

// A subject is what the gauges are read from.
type subject struct {
	daemon   *acpd.Daemon
	resident resident
}

// A gauge is something that a leak would use up.
type gauge struct {
	title string
	slack float64
	read  reading
}

type reading func(context.Context, subject) (float64, error)

var gauges = []gauge{
	{"RSS (MiB)", 0.5, memoryOf(func(s subject) int { return s.daemon.PID() })},
	{"goroutines", 10, goroutines},
	{"descriptors", 5, descriptors},
	{"disk (MiB)", 0.5, diskOf("*")},
	{"a shim's RSS (MiB)", 0.5, memoryOf(func(s subject) int { return s.resident.processes.Shim })},
	{"a gateway's RSS (MiB)", 0.5, memoryOf(func(s subject) int { return s.resident.processes.Gateway })},
	{"call logs (MiB)", 0.05, diskOf("agents/*/calls-*")},
}

func memoryOf(pid func(subject) int) reading {
	return func(_ context.Context, s subject) (float64, error) { return testbed.RSS.MiB(pid(s)) }
}

func goroutines(ctx context.Context, s subject) (count float64, err error) {
	address, err := s.daemon.TCP()
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+string(address)+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+s.daemon.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	_, value, found := strings.Cut(string(text), "\nacpd_goroutines ")
	if !found {
		return 0, fmt.Errorf("/metrics (%s) has no acpd_goroutines", response.Status)
	}
	_, err = fmt.Sscan(value, &count)
	return count, err
}

func descriptors(_ context.Context, s subject) (float64, error) {
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.daemon.PID()))
	return float64(len(open)), err
}

// diskOf measures what matches a pattern in the data directory. Something must.
func diskOf(pattern string) reading {
	return func(_ context.Context, s subject) (total float64, err error) {
		paths, _ := filepath.Glob(filepath.Join(s.daemon.Dir, pattern)) // a bad pattern matches nothing
		if len(paths) == 0 {
			return 0, fmt.Errorf("the data directory has no %s", pattern)
		}
		for _, path := range paths {
			size, err := diskMiB(path)
			if err != nil {
				return 0, err
			}
			total += size
		}
		return total, nil
	}
}

// diskMiB counts blocks, so that a leak of empty directories shows too.
func diskMiB(path string) (total float64, err error) {
	const blockBytes = 512
	err = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += float64(info.Sys().(*syscall.Stat_t).Blocks) * blockBytes / (1 << 20)
		} else if !errors.Is(err, fs.ErrNotExist) { // agents expire during the walk
			return err
		}
		return nil
	})
	return total, err
}
