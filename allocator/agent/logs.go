package agent

import (
	"os"
	"path/filepath"
	"strings"
)

const (
	// maxLogBytes is the size above which a log is rotated. One rotated file is kept for each server.
	maxLogBytes = 10 << 20
	// retainedLogCount is the number of log files that are kept in addition to one for each slot.
	retainedLogCount = 200
)

// logFile is a rotating log of a server's output. It ignores errors, because a full disk must not end a match.
type logFile struct {
	path string
	file *os.File // nil until the first write, after a rotation, and if opening failed
	size int
}

// Write always reports success.
func (l *logFile) Write(output []byte) (int, error) {
	if l.size > maxLogBytes {
		l.closeFile()
		_ = os.Rename(l.path, l.path+".1")
	}
	if l.file == nil {
		l.file, _ = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	writtenBytes, _ := l.file.Write(output)
	l.size += writtenBytes
	return len(output), nil
}

func (l *logFile) closeFile() {
	_ = l.file.Close()
	l.file = nil
	l.size = 0
}

func (a *Agent) getLogDirectory() string {
	return filepath.Join(a.options.Dir, logsDirectory)
}

// pruneLogs deletes the oldest logs, except those of servers that still run under any agent that shares Options.Dir.
// It ignores errors, because it runs again when the next server exits.
func (a *Agent) pruneLogs() {
	// ReadDir sorts by name. Names start with the server ID, so the oldest logs come first.
	entries, _ := os.ReadDir(a.getLogDirectory())
	excessCount := max(0, len(entries)-retainedLogCount-a.options.Slots)
	for _, entry := range entries[:excessCount] {
		serverID, _, _ := strings.Cut(entry.Name(), ".")
		_, err := os.Stat(a.getServerDirectory(serverID))
		isRunning := err == nil
		if !isRunning {
			_ = os.Remove(filepath.Join(a.getLogDirectory(), entry.Name()))
		}
	}
}
