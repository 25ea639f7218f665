package console

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/matcher/rules"
)

const (
	// searchWindow is the length of history in one page of results. It bounds the number of partitions read.
	searchWindow = 30 * 24 * time.Hour
	// maxSearchRows is the maximum number of seats in one page of results.
	maxSearchRows = 50
	// searchClockMargin allows for a database clock that is ahead of this node's.
	searchClockMargin = time.Minute
)

type searchPage struct {
	Text string
	// Ticket and Match are set if Text is their id.
	Ticket *model.Ticket
	Match  *model.Match

	// The remaining fields describe the player whose id is Text.
	LiveTicketID int64
	Restrictions []sqlc.BansListRestrictionsRow
	Seats        []sqlc.HistorySeatsListByPlayerRow
	// Since is the start of the period that Seats covers, and the end of the next page's.
	Since time.Time
}

func (c *Console) loadSearchPage(ctx context.Context, query url.Values) (*searchPage, error) {
	page := &searchPage{Text: query.Get("q")}
	if page.Text == "" {
		return page, nil
	}
	if err := rules.ValidateText("the id", page.Text); err != nil {
		return nil, err
	}

	var err error
	idText := strings.TrimSpace(page.Text)
	page.Ticket, err = findByID(ctx, idText, c.store.GetTickets)
	if err != nil {
		return nil, err
	}
	page.Match, err = findByID(ctx, idText, c.store.GetMatches)
	if err != nil {
		return nil, err
	}

	before, err := time.Parse(time.RFC3339Nano, query.Get("before"))
	if err != nil {
		before = time.Now().Add(searchClockMargin)
	}
	if err := c.addPlayerResults(ctx, page, before); err != nil {
		return nil, err
	}
	return page, nil
}

// addPlayerResults fills in the player's live ticket, ban, cooldown, and the seats that ended before a time.
func (c *Console) addPlayerResults(ctx context.Context, page *searchPage, before time.Time) error {
	playerID := page.Text
	liveTicketIDs, err := c.store.GetLiveTicketIDs(ctx, []string{playerID})
	if err != nil {
		return err
	}
	page.LiveTicketID = liveTicketIDs[0]

	page.Restrictions, err = c.db.Autocommit().BansListRestrictions(ctx, playerID)
	if err != nil {
		return fmt.Errorf("list a player's restrictions: %w", err)
	}

	page.Since = before.Add(-searchWindow)
	page.Seats, err = c.db.Autocommit().HistorySeatsListByPlayer(ctx, sqlc.HistorySeatsListByPlayerParams{
		PlayerID: playerID,
		Since:    page.Since,
		Before:   before,
		MaxRows:  maxSearchRows,
	})
	if err != nil {
		return fmt.Errorf("list a player's seats: %w", err)
	}
	if len(page.Seats) == maxSearchRows {
		page.Since = page.Seats[maxSearchRows-1].EndedAt
	}
	return nil
}
