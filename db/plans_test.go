package db_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/dbtest"
)

// hotStatements run for every ticket or on every pass, so none may read a whole table or index.
var hotStatements = strings.Fields(`
	CooldownsStart
	HostFailuresClear
	HostsRead HostsRenewDue HostsGetHealth HostsMarkDisconnected
	IdempotencyKeysUpsert IdempotencyKeysDeleteExpired
	MatchesLock MatchesLockDue MatchesRead MatchesListOpen MatchesListAllocating MatchesDelete
	MatchesListWithStaleHost MatchesGetConnectStatus
	OutboxLockFirstAttempts OutboxLockNewestFirstAttempts OutboxLockRetries OutboxClaim OutboxReschedule
	OutboxDelete OutboxDeleteExpired OutboxDeleteExcess
	PlayersTryInsert PlayersRead PlayersDelete
	RatingsRead RatingsLock
	SeatsRead SeatsUpdate SeatsDelete
	ServersRead ServersListChanged ServersBind ServersMarkChanged ServersRelease ServersMarkWarm ServersLockDue
	ServersListWarmSince ServersFilterWarm
	TicketsRead TicketsListQueuedSince TicketsGetQueued TicketsFilterQueued TicketsLockCandidates TicketsClaim
	TicketsLockQueued TicketsLockDue TicketsRenewPresence TicketsRequeue TicketsClose TicketsGetMatchIDs
	TicketsCountConnectFailure
	WebhookSuspensionsIsActive
`)

// generatedStatementPattern captures the name and the SQL of a statement in sqlc's output.
var generatedStatementPattern = regexp.MustCompile("`-- name: (\\w+) :\\w+\n([^`]*)`")

// planNode is a node of EXPLAIN's output.
type planNode struct {
	Type      string     `json:"Node Type"`
	Table     string     `json:"Relation Name"`
	Index     string     `json:"Index Name"`
	Condition string     `json:"Index Cond"`
	Children  []planNode `json:"Plans"`
}

// listScans returns the nodes of the subtree that read a table.
func (n planNode) listScans() []planNode {
	var scans []planNode
	if n.Table != "" && n.Type != "ModifyTable" {
		scans = append(scans, n)
	}
	for _, child := range n.Children {
		scans = append(scans, child.listScans()...)
	}
	return scans
}

// readGeneratedStatements returns the SQL that sqlc sends, by query name.
func readGeneratedStatements(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("sqlc/*.sql.go")
	require.NoError(t, err)

	sqlByName := map[string]string{}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, submatches := range generatedStatementPattern.FindAllStringSubmatch(string(source), -1) {
			sqlByName[submatches[1]] = submatches[2]
		}
	}
	return sqlByName
}

// explainStatement prepares sql under name, and returns the root of its plan.
func explainStatement(t *testing.T, tx pgx.Tx, name, sql string) planNode {
	t.Helper()
	description, err := tx.Prepare(t.Context(), name, sql)
	require.NoError(t, err)

	arguments := slices.Repeat([]string{"NULL"}, len(description.ParamOIDs))
	explainSQL := fmt.Sprintf("EXPLAIN (FORMAT JSON) EXECUTE %q(%s)", name, strings.Join(arguments, ", "))
	var output []byte
	err = tx.QueryRow(t.Context(), explainSQL, pgx.QueryExecModeSimpleProtocol).Scan(&output)
	require.NoError(t, err)

	var plans []struct{ Plan planNode }
	require.NoError(t, json.Unmarshal(output, &plans))
	return plans[0].Plan
}

// isBoundedIndexScan reports whether scan has a condition on the first column of an index.
func isBoundedIndexScan(t *testing.T, tx pgx.Tx, scan planNode) bool {
	t.Helper()
	if scan.Index == "" {
		return false
	}
	const firstColumnSQL = "SELECT coalesce(pg_get_indexdef(to_regclass($1), 1, true), '')"
	var firstColumn string
	err := tx.QueryRow(t.Context(), firstColumnSQL, scan.Index).Scan(&firstColumn)
	require.NoError(t, err)
	return strings.Contains(scan.Condition, "("+firstColumn+" ")
}

// A generic plan is made once for each connection, possibly on empty tables, and must still suit a full queue.
func TestHotStatements_UseBoundedIndexScansWhenPlannedOnEmptyTables(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)
	sqlByName := readGeneratedStatements(t)
	dbtest.Exec(t, database, "VACUUM ANALYZE")

	err := pgx.BeginFunc(t.Context(), database.Pool(), func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), sqlByName["SessionPrepare"])
		require.NoError(t, err)

		for _, name := range hotStatements {
			require.NotEmpty(t, sqlByName[name], "no query is named %s", name)
			plan := explainStatement(t, tx, name, sqlByName[name])
			for _, scan := range plan.listScans() {
				assert.True(t, isBoundedIndexScan(t, tx, scan), "%s reads all of %s: %+v", name, scan.Table, scan)
			}
		}
		return nil
	})
	require.NoError(t, err)
}
