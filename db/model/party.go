package model

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Party is a group of players who queue with one ticket. It outlives its tickets and matches.
type Party struct {
	ID int64
	// Code is the secret with which a player joins the party.
	Code     string
	LeaderID string
	// Revision increases whenever a member joins or leaves.
	Revision int32
	// ExpiresAt is when the party is disbanded, unless it is changed before then or has a live ticket.
	ExpiresAt time.Time
	// Members is in joining order.
	Members []PartyMember
	// TicketID is the last ticket that was created for this Revision, or 0. That ticket may have ended.
	TicketID int64
}

// PartyMember is a player in a party, with the values that the party's tickets use for that player.
type PartyMember struct {
	PlayerID string
	Details  PlayerRequest
}

// PlayerIDs returns the IDs of the members, in joining order.
func (p *Party) PlayerIDs() []string {
	ids := make([]string, len(p.Members))
	for i, member := range p.Members {
		ids[i] = member.PlayerID
	}
	return ids
}

// FindMemberIndex returns the index of the player in Members, or -1.
func (p *Party) FindMemberIndex(playerID string) int {
	return slices.IndexFunc(p.Members, func(member PartyMember) bool {
		return member.PlayerID == playerID
	})
}

// HasMember reports whether the player is a member.
func (p *Party) HasMember(playerID string) bool {
	return p.FindMemberIndex(playerID) >= 0
}

// IsLedBy reports whether actorID has the leader's permissions. The empty actorID is a backend, which always has them.
func (p *Party) IsLedBy(actorID string) bool {
	return actorID == "" || actorID == p.LeaderID
}

// RemoveMember removes the player from Members. If that was the leader, the earliest remaining member becomes the
// leader.
func (p *Party) RemoveMember(playerID string) {
	p.Members = slices.DeleteFunc(p.Members, func(member PartyMember) bool {
		return member.PlayerID == playerID
	})
	if p.LeaderID == playerID && len(p.Members) > 0 {
		p.LeaderID = p.Members[0].PlayerID
	}
}

// MergeDetails returns the member's Details with every field replaced that update sets. Attributes and RoleSkills are
// merged by key. Latency is replaced as a whole, so that a datacenter that no longer responds loses its reading.
func (m *PartyMember) MergeDetails(update PlayerRequest) PlayerRequest {
	stored := m.Details
	merged := update
	merged.Skill = cmp.Or(update.Skill, stored.Skill)
	if update.Deviation == nil || *update.Deviation == 0 {
		merged.Deviation = stored.Deviation
	}
	if len(update.Latency) == 0 {
		merged.Latency = stored.Latency
	}
	if len(update.Roles) == 0 {
		merged.Roles = stored.Roles
	}
	merged.Attributes = mergeMaps(stored.Attributes, update.Attributes)
	merged.RoleSkills = mergeMaps(stored.RoleSkills, update.RoleSkills)
	return merged
}

func mergeMaps[Map ~map[string]Value, Value any](stored, update Map) Map {
	merged := make(Map, len(stored)+len(update))
	maps.Copy(merged, stored)
	maps.Copy(merged, update)
	return merged
}
