package localpg

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

const (
	minMajorVersion   = 15
	downloadedVersion = embedded.V17
)

// binDirectoryPatterns match the directories in which packages install the server programs, which are seldom on PATH.
var binDirectoryPatterns = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	`C:\Program Files\PostgreSQL\*\bin`,
}

// majorVersionPattern captures the major version in the output of `postgres --version`.
var majorVersionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// findOrDownloadBinaries returns the bin directory of an installation with requiredMajorVersion. If that is empty, any
// supported version is accepted.
func findOrDownloadBinaries(ctx context.Context, requiredMajorVersion string) (string, error) {
	isAcceptable := func(majorVersion string) bool {
		return requiredMajorVersion == "" || majorVersion == requiredMajorVersion
	}

	for _, binDirectory := range listBinDirectories() {
		majorVersion := getMajorVersion(ctx, binDirectory)
		if majorVersion >= minMajorVersion && isAcceptable(strconv.Itoa(majorVersion)) {
			return binDirectory, nil
		}
	}

	downloadedMajorVersion, _, _ := strings.Cut(string(downloadedVersion), ".")
	if !isAcceptable(downloadedMajorVersion) {
		const format = "the data needs PostgreSQL %s, which is not installed: install it, or remove the directory"
		return "", fmt.Errorf(format, requiredMajorVersion)
	}
	provider := embedded.DownloadProvider{CacheDir: getCacheDirectory(), BaseURL: os.Getenv("MUSTER_POSTGRES_MIRROR")}
	return downloadBinaries(ctx, provider)
}

// listBinDirectories returns the directories that may hold an installation: first the one on PATH, and then the
// matches of each of binDirectoryPatterns, newest version first.
func listBinDirectories() []string {
	var directories []string
	if initdbPath, err := exec.LookPath("initdb"); err == nil {
		// The other programs are beside the target of a symbolic link, not beside the link.
		targetPath, _ := filepath.EvalSymlinks(initdbPath)
		directories = append(directories, filepath.Dir(targetPath))
	}

	for _, pattern := range binDirectoryPatterns {
		matches, _ := filepath.Glob(pattern) // fails only for a malformed pattern
		slices.Reverse(matches)
		directories = append(directories, matches...)
	}
	return directories
}

// getMajorVersion returns the major version of the server in binDirectory, or 0 if there is none.
func getMajorVersion(ctx context.Context, binDirectory string) int {
	postgresPath := filepath.Join(binDirectory, "postgres")
	output, _ := exec.CommandContext(ctx, postgresPath, "--version").Output() //nolint:gosec // an installed program
	submatches := majorVersionPattern.FindStringSubmatch(string(output))
	if submatches == nil {
		return 0
	}
	majorVersion, _ := strconv.Atoi(submatches[1]) // the pattern matches only digits
	return majorVersion
}

// downloadBinaries returns the bin directory of downloadedVersion. Unless that is cached, it downloads the archive and
// verifies it against the SHA-256 that the library pins.
func downloadBinaries(ctx context.Context, provider embedded.BinaryProvider) (string, error) {
	request := embedded.BinaryRequest{Version: downloadedVersion, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH}
	installation, err := provider.Acquire(ctx, request)
	if err != nil {
		const format = "PostgreSQL %d or later is not installed, and downloading it failed: %w"
		return "", fmt.Errorf(format, minMajorVersion, err)
	}

	// The library's lease only prevents pruning, and nothing prunes this cache.
	if installation.Release != nil {
		if err := installation.Release(); err != nil {
			return "", err
		}
	}

	if err := makeExecutableByServerUser(installation.Dir); err != nil {
		return "", err
	}
	return filepath.Join(installation.Dir, "bin"), nil
}
