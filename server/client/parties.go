package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/muster/muster/server/api"
)

// CreateParty creates a party with leader as its only member.
func (c *Client) CreateParty(ctx context.Context, leader api.MemberRequest) (*api.Party, error) {
	return Call[api.Party](ctx, c, http.MethodPost, "/api/matchmaking/parties", leader)
}

// JoinParty adds member to the party that has code.
func (c *Client) JoinParty(ctx context.Context, code string, member api.MemberRequest) (*api.Party, error) {
	request := api.JoinRequest{Code: code, MemberRequest: member}
	return Call[api.Party](ctx, c, http.MethodPost, "/api/matchmaking/parties/join", request)
}

// Party returns a party.
func (c *Client) Party(ctx context.Context, id api.ID) (*api.Party, error) {
	return Call[api.Party](ctx, c, http.MethodGet, getPartyPath(id), nil)
}

// DescribeMember replaces a member's latency and other values.
func (c *Client) DescribeMember(
	ctx context.Context,
	id api.ID,
	playerID string,
	details api.PlayerRequest,
) (*api.Party, error) {
	return Call[api.Party](ctx, c, http.MethodPut, getMemberPath(id, playerID), details)
}

// RemoveMember removes a player from a party: the caller leaves, or another member is kicked.
func (c *Client) RemoveMember(ctx context.Context, id api.ID, playerID string) (*api.Party, error) {
	return Call[api.Party](ctx, c, http.MethodDelete, getMemberPath(id, playerID), nil)
}

// SetLeader makes a member the leader of a party.
func (c *Client) SetLeader(ctx context.Context, id api.ID, playerID string) (*api.Party, error) {
	return Call[api.Party](ctx, c, http.MethodPut, getPartyPath(id)+"/leader", api.LeaderRequest{PlayerID: playerID})
}

// DisbandParty ends a party.
func (c *Client) DisbandParty(ctx context.Context, id api.ID) (*api.Party, error) {
	return Call[api.Party](ctx, c, http.MethodDelete, getPartyPath(id), nil)
}

func getPartyPath(id api.ID) string {
	return "/api/matchmaking/parties/" + id.String()
}

func getMemberPath(partyID api.ID, playerID string) string {
	return getPartyPath(partyID) + "/members/" + url.PathEscape(playerID)
}
