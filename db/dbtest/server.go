package dbtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/muster/muster/db/localpg"
)

const (
	defaultImage          = "postgres:17"
	containerPort         = "5432/tcp"
	containerStartTimeout = 2 * time.Minute
)

// sharedServerSettings trade durability for speed. max_connections allows for one parallel test on each CPU, each with
// several nodes.
var sharedServerSettings = map[string]string{
	"fsync":            "off",
	"full_page_writes": "off",
	"jit":              "off",
	"max_wal_size":     "256MB",
	"max_connections":  strconv.Itoa(200 + 100*min(runtime.GOMAXPROCS(0), 16)),
}

// startServer returns the URL of the server that the tests of this binary share. It uses the first of:
//
//  1. the server in MUSTER_TEST_DATABASE_URL;
//  2. a container, if Docker already has the image;
//  3. a private server from package localpg.
func startServer(ctx context.Context) (string, error) {
	serverURL := os.Getenv("MUSTER_TEST_DATABASE_URL")
	if serverURL != "" {
		return serverURL, nil
	}

	// The reaper of testcontainers is another image, which would be downloaded. Main removes the container instead.
	const disableReaperVariable = "TESTCONTAINERS_RYUK_DISABLED"
	if os.Getenv(disableReaperVariable) == "" {
		if err := os.Setenv(disableReaperVariable, "true"); err != nil {
			return "", err
		}
	}

	image := cmp.Or(os.Getenv("MUSTER_TEST_POSTGRES_IMAGE"), defaultImage)
	if hasImage(ctx, image) {
		return startContainer(ctx, image)
	}
	return startLocalServer(ctx)
}

func startLocalServer(ctx context.Context) (string, error) {
	directory, err := os.MkdirTemp("", "muster-test-")
	if err != nil {
		return "", err
	}
	cleanups = append(cleanups, func() error { return os.RemoveAll(directory) })

	server, err := localpg.Start(ctx, localpg.Options{Dir: directory, Settings: sharedServerSettings})
	if err != nil {
		return "", err
	}
	cleanups = append(cleanups, server.Crash)
	return server.URL(), nil
}

func hasImage(ctx context.Context, image string) bool {
	defer func() { _ = recover() }() // testcontainers panics if it finds no Docker host

	docker, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return false
	}
	defer docker.Close()

	_, err = docker.ImageInspect(ctx, image)
	return err == nil
}

func startContainer(ctx context.Context, image string) (string, error) {
	command := []string{"postgres"}
	for name, value := range sharedServerSettings {
		command = append(command, "-c", name+"="+value)
	}
	password := rand.Text()
	environment := map[string]string{
		"POSTGRES_PASSWORD":         password,
		"POSTGRES_INITDB_ARGS":      "--auth=md5 --no-sync",
		"POSTGRES_HOST_AUTH_METHOD": "md5",
		"PGDATA":                    "/scratch/data",
	}
	readinessCheck := wait.ForExec([]string{"pg_isready", "--host=127.0.0.1"})

	server, err := testcontainers.Run(ctx, image,
		testcontainers.WithCmd(command...),
		testcontainers.WithEnv(environment),
		// Each test copies a database, which is slow on a layered file system.
		testcontainers.WithTmpfs(map[string]string{"/scratch": "rw,mode=1777"}),
		testcontainers.WithExposedPorts(containerPort),
		testcontainers.WithHostConfigModifier(bindPortToLoopback),
		testcontainers.WithWaitStrategyAndDeadline(containerStartTimeout, readinessCheck),
	)
	// Run can return a container together with an error.
	cleanups = append(cleanups, func() error {
		return testcontainers.TerminateContainer(server, testcontainers.StopTimeout(0))
	})
	if err != nil {
		return "", fmt.Errorf("start a container of %s: %w", image, err)
	}

	port, err := server.MappedPort(ctx, containerPort)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%s/postgres?sslmode=disable", password, port.Port()), nil
}

func bindPortToLoopback(hostConfig *container.HostConfig) {
	binding := network.PortBinding{HostIP: netip.MustParseAddr("127.0.0.1")}
	hostConfig.PortBindings = network.PortMap{network.MustParsePort(containerPort): {binding}}
}
