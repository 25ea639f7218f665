package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// prepareFiles selects the binaries and the port, and creates the data directory unless it exists. If primary is not
// nil, a new data directory is a base backup of it.
func (s *Server) prepareFiles(ctx context.Context, primary *Server) error {
	versionFile, err := os.ReadFile(filepath.Join(s.directory, dataDirectoryName, "PG_VERSION"))
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return err
	}

	majorVersion := strings.TrimSpace(string(versionFile))
	s.binDirectory, err = findOrDownloadBinaries(ctx, majorVersion)
	if err != nil {
		return err
	}
	s.port, err = FindFreePort(ctx)
	if err != nil {
		return err
	}

	if isNew {
		return s.createDataDirectory(ctx, primary)
	}
	password, err := os.ReadFile(filepath.Join(s.directory, passwordFileName))
	if err != nil {
		return err
	}
	s.password = string(password)
	return nil
}

// createDataDirectory fills a staging directory and then renames it, so that an interrupted first start leaves no
// incomplete data directory.
func (s *Server) createDataDirectory(ctx context.Context, primary *Server) error {
	s.password = rand.Text()
	if primary != nil {
		s.password = primary.password
	}
	if err := s.writePasswordFile(); err != nil {
		return err
	}

	stagingDirectory := filepath.Join(s.directory, stagingDirectoryName)
	if err := os.RemoveAll(stagingDirectory); err != nil {
		return err
	}

	tool, args := s.getInitCommand(primary)
	//nolint:gosec // The tool is a program of the PostgreSQL installation.
	command := exec.CommandContext(ctx, s.GetToolPath(tool), args...)
	cleanup, err := configureServerUser(command, s.directory)
	if err != nil {
		return err
	}
	defer cleanup()
	output, err := command.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w:\n%s", tool, err, output)
	}

	return os.Rename(stagingDirectory, filepath.Join(s.directory, dataDirectoryName))
}

// writePasswordFile creates the server's directory and its password file, both owned by the server's user.
func (s *Server) writePasswordFile() error {
	if err := os.MkdirAll(s.directory, 0o700); err != nil {
		return err
	}
	path := filepath.Join(s.directory, passwordFileName)
	if err := os.WriteFile(path, []byte(s.password), 0o600); err != nil {
		return err
	}
	return chownToServerUser(s.directory, path)
}

// getInitCommand returns the program and the arguments that fill the staging directory.
func (s *Server) getInitCommand(primary *Server) (string, []string) {
	args := []string{"--pgdata=" + getChildPath(s.directory, stagingDirectoryName)}
	if s.settings["fsync"] == "off" {
		args = append(args, "--no-sync")
	}

	if primary != nil {
		return "pg_basebackup", append(args, "--dbname="+primary.URL(), "--write-recovery-conf", "--checkpoint=fast")
	}

	// The password is random and is sent only over loopback, so SCRAM's slow hash would only delay each login.
	args = append(args, "--auth=md5", "--pwfile="+getChildPath(s.directory, passwordFileName))
	return "initdb", append(args, "--username=postgres", "--encoding=UTF8", "--locale=C")
}
