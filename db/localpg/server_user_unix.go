//go:build unix

package localpg

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// PostgreSQL refuses to run as root, so root runs it as an unprivileged user. That user often cannot traverse the
// parents of the server's directory, such as /root. On Linux it therefore opens the directory through an inherited
// file descriptor.
const (
	// inheritedDirectoryPath refers to the first entry of exec.Cmd.ExtraFiles.
	inheritedDirectoryPath = "/proc/self/fd/3"
	// rootCacheDirectory replaces root's own cache directory, which the unprivileged user cannot read.
	rootCacheDirectory = "/var/cache/muster"
)

func isRoot() bool {
	return os.Geteuid() == 0
}

// lookUpUnprivilegedUser returns the user "postgres" if it exists, and "nobody" otherwise.
func lookUpUnprivilegedUser() (*syscall.Credential, error) {
	account, err := user.Lookup("postgres")
	if err != nil {
		account, err = user.Lookup("nobody")
	}
	if err != nil {
		return nil, fmt.Errorf("find an unprivileged user to run PostgreSQL as: %w", err)
	}

	uid, err := strconv.Atoi(account.Uid)
	if err != nil {
		return nil, err
	}
	gid, err := strconv.Atoi(account.Gid)
	if err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
}

// getChildPath returns the path by which a command that was passed to configureServerUser can open name in directory.
func getChildPath(directory, name string) string {
	if isRoot() && runtime.GOOS == "linux" {
		return filepath.Join(inheritedDirectoryPath, name)
	}
	absolutePath, _ := filepath.Abs(filepath.Join(directory, name))
	return absolutePath
}

// configureServerUser makes command run as the server's user, with access to directory. Call cleanup after the command
// has started.
func configureServerUser(command *exec.Cmd, directory string) (cleanup func(), err error) {
	command.Dir = "/"
	command.SysProcAttr = &syscall.SysProcAttr{}
	if !isRoot() {
		return func() {}, nil
	}

	credential, err := lookUpUnprivilegedUser()
	if err != nil {
		return nil, err
	}
	command.SysProcAttr.Credential = credential

	directoryFile, err := os.Open(directory) //nolint:gosec // the caller's own directory
	if err != nil {
		return nil, err
	}
	command.ExtraFiles = []*os.File{directoryFile}
	return func() { _ = directoryFile.Close() }, nil
}

// chownToServerUser makes the server's user the owner of paths.
func chownToServerUser(paths ...string) error {
	if !isRoot() {
		return nil
	}

	owner, err := lookUpUnprivilegedUser()
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := os.Lchown(path, int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	return nil
}

// getCacheDirectory returns the directory for downloaded binaries. An empty string selects the user's cache directory.
func getCacheDirectory() string {
	if isRoot() {
		return rootCacheDirectory
	}
	return ""
}

// makeExecutableByServerUser lets the server's user run an installation that root downloaded.
func makeExecutableByServerUser(installationDirectory string) error {
	if !isRoot() {
		return nil
	}

	cacheEntry := filepath.Dir(installationDirectory)
	cacheDirectory := filepath.Dir(cacheEntry)
	if err := os.Chmod(cacheDirectory, 0o755); err != nil { //nolint:gosec // the binaries are public
		return err
	}
	return filepath.WalkDir(cacheEntry, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Type() == fs.ModeSymlink {
			return nil
		}
		return os.Chmod(path, 0o755) //nolint:gosec // the binaries are public
	})
}
