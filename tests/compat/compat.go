// Package compat checks the two promises: that programs keep working, and that stored data opens
// whole. It finds the releases and their source; the upgrade itself is among the cluster tests.
package compat

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

//go:embed releases
var releases string

// Releases returns the commits to compare with: the one in FROM, or else all that were released.
func Releases() (commits []string) {
	if from := os.Getenv("FROM"); from != "" {
		return []string{from}
	}
	for line := range strings.Lines(releases) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			commits = append(commits, line)
		}
	}
	return commits
}

// Checkout copies a commit's tree.
func Checkout(t testing.TB, commit string) (dir string) {
	dir = t.TempDir()
	archive := filepath.Join(t.TempDir(), "tree.tar")
	harness.Command(t, harness.Root, nil, "git", "archive", "-o", archive, commit)
	harness.Command(t, dir, nil, "tar", "-xf", archive)
	return dir
}

// Pretend makes a would-be older release: the working tree with one text in one file replaced.
func Pretend(t testing.TB, file, today, then string) (dir string) {
	dir = t.TempDir()
	harness.Command(t, harness.Root, nil, "cp", "-R", "go.mod", "go.sum", "main.go", "internal", "statefulapp", "watcher", "zookeeper", dir)
	text, err := os.ReadFile(filepath.Join(dir, file))
	require.NoError(t, err)
	require.Contains(t, string(text), today)
	require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(strings.Replace(string(text), today, then, 1)), 0o600))
	return dir
}
