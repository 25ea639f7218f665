package localpg

import (
	"os/exec"
	"path/filepath"
)

// On Windows the server always runs as the user of this process. server_user_unix.go documents these functions.

func getChildPath(directory, name string) string {
	return filepath.Join(directory, name)
}

func configureServerUser(*exec.Cmd, string) (cleanup func(), err error) {
	return func() {}, nil
}

func chownToServerUser(...string) error {
	return nil
}

func getCacheDirectory() string {
	return ""
}

func makeExecutableByServerUser(string) error {
	return nil
}
