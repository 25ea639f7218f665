package model

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxReadings is the maximum length of a latency list as it is sent, failed pings included.
const MaxReadings = 100

// failedPingMs is the Ms of a Latency that was decoded without a measurement.
const failedPingMs = -1

// Attributes are values by name, as the mode declares them: strings, numbers, booleans and lists of strings.
type Attributes map[string]any

// RoleSkills are a player's ratings by role.
type RoleSkills map[string]float64

// TicketRequest is a request to queue a player or a party. Its player fields (Skill, Latency and so on) apply to every
// player, unless Players overrides them.
type TicketRequest struct {
	PlayerIDs  []string                 `json:"player_ids,omitempty" doc:"With a player token, omit it or give only the token's player."`
	PartyID    ID                       `json:"party_id,omitzero" doc:"Queues the members of this party, instead of player_ids."`
	GameMode   string                   `json:"game_mode"`
	Region     string                   `json:"region,omitempty" doc:"Optional if latency is given."`
	Build      string                   `json:"build,omitempty" doc:"The client's build."`
	Skill      *float64                 `json:"skill,omitzero" doc:"Defaults to the stored rating. Not allowed with a player token."`
	Latency    []Latency                `json:"latency,omitempty"`
	Deviation  *float64                 `json:"deviation,omitzero" doc:"The uncertainty of skill. Not allowed with a player token."`
	Attributes Attributes               `json:"attributes,omitempty"`
	Roles      []string                 `json:"roles,omitempty" doc:"The roles that the player accepts, in order of preference. Defaults to any role."`
	RoleSkills RoleSkills               `json:"role_skills,omitempty" doc:"Ratings by role, which override skill. Not allowed with a player token."`
	Players    map[string]PlayerRequest `json:"players,omitempty"`
	// IdempotencyKey is for batches and sockets, which have no header for each ticket.
	IdempotencyKey string `json:"idempotency_key,omitempty" doc:"Equivalent to the Idempotency-Key header."`
}

// PlayerRequest overrides the player fields of a TicketRequest for one player.
type PlayerRequest struct {
	Skill      *float64   `json:"skill,omitzero"`
	Latency    []Latency  `json:"latency,omitempty"`
	Deviation  *float64   `json:"deviation,omitzero"`
	Attributes Attributes `json:"attributes,omitempty"`
	Roles      []string   `json:"roles,omitempty"`
	RoleSkills RoleSkills `json:"role_skills,omitempty"`
}

// Latency is a measured round-trip time to a datacenter.
type Latency struct {
	Datacenter string  `json:"dc"`
	Ms         float64 `json:"ms" doc:"A failed ping is ignored: null, omitted, negative or over 30,000."`
}

// UnmarshalJSONFrom decodes a null or missing ms as a failed ping, which Decode then removes. It stops the decoding
// of a list at the first reading past MaxReadings.
func (l *Latency) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	parentKind, decodedCount := decoder.StackIndex(decoder.StackDepth())
	if parentKind == '[' && decodedCount >= MaxReadings {
		return NewError(CodeInvalid, "has over %d readings, including failed pings", MaxReadings)
	}
	l.Ms = failedPingMs
	fields := struct {
		Datacenter *string  `json:"dc"`
		Ms         *float64 `json:"ms"`
	}{Datacenter: &l.Datacenter, Ms: &l.Ms}
	return json.UnmarshalDecode(decoder, &fields)
}

// UnmarshalJSONFrom omits a role whose rating is null, which would otherwise decode as a rating of 0.
func (r *RoleSkills) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var skills map[string]*float64
	if err := json.UnmarshalDecode(decoder, &skills); err != nil {
		return err
	}
	*r = make(RoleSkills, len(skills))
	for role, skill := range skills {
		if skill != nil {
			(*r)[role] = *skill
		}
	}
	return nil
}
