package history

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/db/store"
)

// playerIDPointers matches the JSON pointers at which a ticket's details can have a player ID: that of a member or a
// recent opponent, or an element of a list attribute such as a block list.
var playerIDPointers = regexp.MustCompile(`/\d+/id$|/attributes/[^/]+/\d+$`)

// ErasureResult reports what ErasePlayer changed, and what it could not.
type ErasureResult struct {
	// Seats and Tickets count the history rows in which the ID was replaced.
	Seats   int64
	Tickets int64
	// LiveTickets counts the live tickets of other players that contain the ID. They can be erased once they have ended.
	LiveTickets int
	// Banned is true if the player has an active ban, which is kept.
	Banned bool
	// Changed is false if no row was deleted or updated.
	Changed bool
}

// eraser replaces one player ID with one random alias, so that counts of distinct players stay correct.
type eraser struct {
	queries  *sqlc.Queries
	playerID string
	// encodedPlayerID is playerID as a JSON string, which is how it appears in a ticket's details.
	encodedPlayerID string
	alias           string
	result          ErasureResult
}

// ErasePlayer removes a player's ID from history, and deletes the player's ratings, cooldown and party membership. It
// fails if the player has a live ticket. It commits one day of history at a time, and is safe to repeat.
func ErasePlayer(ctx context.Context, database *db.DB, dataStore *store.Store, playerID string) (ErasureResult, error) {
	if err := checkNoLiveTicket(ctx, dataStore, playerID); err != nil {
		return ErasureResult{}, err
	}
	wasInParty, err := leaveParty(ctx, store.NewPartyStore(dataStore), playerID)
	if err != nil {
		return ErasureResult{}, err
	}

	queries := database.Autocommit()
	result, err := eraseFromHistory(ctx, queries, playerID)
	if err != nil {
		return ErasureResult{}, err
	}

	erased, err := queries.RatingsErasePlayer(ctx, playerID)
	if err != nil {
		return ErasureResult{}, fmt.Errorf("delete ratings: %w", err)
	}
	result.Banned = erased.Banned
	result.Changed = wasInParty || erased.Deleted || result.Seats+result.Tickets > 0

	// The statements above run outside db.Write. If they repeat an earlier attempt they change nothing, and so do not
	// wait for the standby either.
	if err := database.WaitForStandby(ctx); err != nil {
		return ErasureResult{}, fmt.Errorf("replicate the erasure: %w", err)
	}
	return result, nil
}

// checkNoLiveTicket returns an error if the player has a live ticket, which would put the ID into history again.
func checkNoLiveTicket(ctx context.Context, dataStore *store.Store, playerID string) error {
	ticketIDs, err := dataStore.GetLiveTicketIDs(ctx, []string{playerID})
	if err != nil {
		return err
	}
	if ticketIDs[0] != 0 {
		const format = "the player is queued or playing, on ticket %d: cancel it, or let the match end, and try again"
		return fmt.Errorf(format, ticketIDs[0])
	}
	return nil
}

// leaveParty removes the player from their party, and reports whether they had one.
func leaveParty(ctx context.Context, parties *store.PartyStore, playerID string) (bool, error) {
	partyIDs, err := parties.GetPartyIDs(ctx, []string{playerID})
	if err != nil || partyIDs[0] == 0 {
		return false, err
	}
	if _, err := parties.RemoveMember(ctx, partyIDs[0], playerID, playerID); err != nil {
		return false, err
	}
	return true, nil
}

// eraseFromHistory replaces playerID in every partition. It sets the three counts of the result.
func eraseFromHistory(ctx context.Context, queries *sqlc.Queries, playerID string) (ErasureResult, error) {
	encodedPlayerID, err := json.Marshal(playerID)
	if err != nil {
		return ErasureResult{}, fmt.Errorf("encode the player ID: %w", err)
	}
	e := &eraser{
		queries:         queries,
		playerID:        playerID,
		encodedPlayerID: string(encodedPlayerID),
		alias:           "erased-" + strings.ToLower(rand.Text()),
	}

	// Live tickets are searched first, so that a ticket that is moving to history is found in at least one table.
	if err := e.countLiveTickets(ctx); err != nil {
		return ErasureResult{}, fmt.Errorf("search the live tickets: %w", err)
	}

	days, err := queries.HistoryPartitionsListDays(ctx)
	if err != nil {
		return ErasureResult{}, fmt.Errorf("list history partitions: %w", err)
	}
	for _, day := range days {
		if err := e.eraseDay(ctx, day); err != nil {
			return ErasureResult{}, fmt.Errorf("erase from %s: %w", day.UTC().Format(time.DateOnly), err)
		}
	}
	return e.result, nil
}

func (e *eraser) countLiveTickets(ctx context.Context) error {
	candidates, err := e.queries.TicketsSearchDetails(ctx, e.encodedPlayerID)
	if err != nil {
		return err
	}
	for _, details := range candidates {
		replaced, err := e.replacePlayerID(details)
		if err != nil {
			return err
		}
		if replaced != nil {
			e.result.LiveTickets++
		}
	}
	return nil
}

// eraseDay replaces the ID in the tickets and seats that ended in the 24 hours from since.
func (e *eraser) eraseDay(ctx context.Context, since time.Time) error {
	until := since.Add(24 * time.Hour)
	candidates, err := e.queries.HistoryTicketsSearchDetails(ctx, since, until, e.encodedPlayerID)
	if err != nil {
		return err
	}
	ticketParams := sqlc.HistoryTicketsUpdateDetailsParams{Since: since, Until: until}
	for _, ticket := range candidates {
		replaced, err := e.replacePlayerID(ticket.Details)
		if err != nil {
			return fmt.Errorf("decode the details of ticket %d: %w", ticket.ID, err)
		}
		if replaced != nil {
			ticketParams.IDs = append(ticketParams.IDs, ticket.ID)
			ticketParams.Details = append(ticketParams.Details, replaced)
		}
	}
	if err := e.queries.HistoryTicketsUpdateDetails(ctx, ticketParams); err != nil {
		return err
	}
	e.result.Tickets += int64(len(ticketParams.IDs))

	seatParams := sqlc.HistorySeatsRenamePlayerParams{PlayerID: e.playerID, Alias: e.alias, Since: since, Until: until}
	seatCount, err := e.queries.HistorySeatsRenamePlayer(ctx, seatParams)
	if err != nil {
		return err
	}
	e.result.Seats += seatCount
	return nil
}

// replacePlayerID returns a ticket's details with the alias in place of the player's ID, or nil if they do not refer to
// the player. It copies JSON tokens, so fields that this release does not know are preserved.
func (e *eraser) replacePlayerID(details []byte) ([]byte, error) {
	var output bytes.Buffer
	decoder := jsontext.NewDecoder(bytes.NewReader(details))
	encoder := jsontext.NewEncoder(&output)
	isChanged := false
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if e.isPlayerID(decoder, token) {
			token = jsontext.String(e.alias)
			isChanged = true
		}
		if err := encoder.WriteToken(token); err != nil {
			return nil, err
		}
	}
	if !isChanged {
		return nil, nil
	}
	return output.Bytes(), nil
}

// isPlayerID reports whether token, which decoder has just read, is a value that refers to the player.
func (e *eraser) isPlayerID(decoder *jsontext.Decoder, token jsontext.Token) bool {
	if token.Kind() != '"' || token.String() != e.playerID {
		return false
	}
	parentKind, tokenCount := decoder.StackIndex(decoder.StackDepth())
	isObjectKey := parentKind == '{' && tokenCount%2 == 1
	return !isObjectKey && playerIDPointers.MatchString(string(decoder.StackPointer()))
}
