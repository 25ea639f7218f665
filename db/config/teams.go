package config

import (
	"strconv"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxPlayers is the maximum number of seats in a match.
	MaxPlayers = 200
	// MaxRoles is the maximum number of distinct roles in a mode.
	MaxRoles = 16

	// maxLetteredTeamCount is the number of letters from A to Z.
	maxLetteredTeamCount = 26
)

// Teams lists the kinds of team in a mode. The file gives one kind as a mapping, or several as a list.
type Teams []Team

// Team describes Count identical teams.
type Team struct {
	Name  string `yaml:"name"`
	Count int    `yaml:"count"`
	Size  int    `yaml:"size"`
	// MinSize and MinCount allow smaller and fewer teams, depending on the wait of the oldest ticket in the match.
	MinSize  Steps `yaml:"min_size"`
	MinCount Steps `yaml:"min_count"`
	// Roles has the number of seats for each role.
	Roles map[string]int `yaml:"roles"`
}

// UnmarshalYAML decodes a mapping or a list of mappings.
func (t *Teams) UnmarshalYAML(unmarshal func(any) error) error {
	var elements []yaml.Node
	isList := unmarshal(&elements) == nil
	if isList {
		return unmarshal((*[]Team)(t))
	}

	teams := make(Teams, 1)
	*t = teams
	return unmarshal(&teams[0])
}

// UnmarshalYAML applies the defaults before it decodes.
func (t *Team) UnmarshalYAML(unmarshal func(any) error) error {
	type teamFields Team // has no UnmarshalYAML method
	*t = Team{Count: 1}
	return unmarshal((*teamFields)(t))
}

// PlayerCount returns the number of seats in a full match.
func (t Teams) PlayerCount() int {
	playerCount := 0
	for _, team := range t {
		playerCount += team.Count * team.Size
	}
	return playerCount
}

func (t Teams) countTeams() int {
	teamCount := 0
	for _, team := range t {
		teamCount += team.Count
	}
	return teamCount
}

// ListNames returns the names of the teams that t[kindIndex] describes: "red" for a single named team, "squad_1" and
// "squad_2" for several, and "A" and "B" for unnamed teams. With over 26 teams, unnamed teams are numbered.
func (t Teams) ListNames(kindIndex int) []string {
	team := t[kindIndex]
	firstTeamIndex := t[:kindIndex].countTeams()
	useNumbers := t.countTeams() > maxLetteredTeamCount

	names := make([]string, team.Count)
	for i := range names {
		switch {
		case team.Name != "" && team.Count == 1:
			names[i] = team.Name
		case team.Name != "":
			names[i] = team.Name + "_" + strconv.Itoa(i+1)
		case useNumbers:
			names[i] = strconv.Itoa(firstTeamIndex + i + 1)
		default:
			names[i] = string(rune('A' + firstTeamIndex + i))
		}
	}
	return names
}

// isTwoEqualTeams reports whether there are exactly two teams, of the same size and with several players each.
func (t Teams) isTwoEqualTeams() bool {
	if t.countTeams() != 2 {
		return false
	}
	firstSize := t[0].Size
	lastSize := t[len(t)-1].Size
	return firstSize == lastSize && firstSize > 1
}

// validateTeams returns the number of seats. If that is over the limit, it returns MaxPlayers.
func (m *Mode) validateTeams(pos position) int {
	const sizeErrorFormat = "set count and size, such as {count: 2, size: 5}, for 1 to %d players in total"
	playerCount := 0
	for _, team := range m.Teams {
		playerCount += team.Count * team.Size
		// Count and Size are checked separately, because their product can overflow.
		if min(team.Count, team.Size) < 1 || max(team.Count, team.Size, playerCount) > MaxPlayers {
			pos.addError(sizeErrorFormat, MaxPlayers)
			return MaxPlayers
		}
	}
	if playerCount == 0 {
		pos.addError(sizeErrorFormat, MaxPlayers)
	}

	teamNames := map[string]bool{}
	roleNames := map[string]bool{}
	for i, team := range m.Teams {
		teamPos := pos
		if pos.hasKind(yaml.SequenceNode) {
			teamPos = pos.atIndex(i)
		}
		m.validateTeam(teamPos, team)

		for _, name := range m.Teams.ListNames(i) {
			if teamNames[name] {
				teamPos.atKey("name").addError("two teams are named %s; rename one", name)
			}
			teamNames[name] = true
		}
		for role := range team.Roles {
			roleNames[role] = true
		}
	}
	if len(roleNames) > MaxRoles {
		pos.addError("there are %d roles, and the limit is %d", len(roleNames), MaxRoles)
	}
	return playerCount
}

func (m *Mode) validateTeam(pos position, team Team) {
	if team.Name != "" {
		pos.atKey("name").validateName(team.Name)
	}
	m.validateSteps(pos.atKey("min_size"), team.MinSize, "size", team.Size)
	m.validateSteps(pos.atKey("min_count"), team.MinCount, "count", team.Count)

	hasRoles := len(team.Roles) > 0
	hasFirstTeamRoles := len(m.Teams[0].Roles) > 0
	if hasRoles != hasFirstTeamRoles {
		pos.atKey("roles").addError("set roles for every team or for none")
	}
	if hasRoles {
		team.validateRoles(pos.atKey("roles"))
	}
}

// validateSteps validates min_size or min_count against fullValue, which is the value of the key fullKey.
func (m *Mode) validateSteps(pos position, steps Steps, fullKey string, fullValue int) {
	if len(steps) == 0 {
		return
	}
	if steps[0].Value > float64(fullValue) {
		pos.addError("must be from 1 to the %s, %d", fullKey, fullValue)
	}
	m.validateBelowTicketTimeout(pos, steps[len(steps)-1].After)
}

func (t *Team) validateRoles(pos position) {
	totalSeatCount := 0
	for role, seatCount := range t.Roles {
		rolePos := pos.atKey(role)
		rolePos.validateName(role)
		if seatCount < 1 || seatCount > MaxPlayers {
			rolePos.addError("must be from 1 to the team's size; omit a role that the team does not have")
		}
		totalSeatCount += seatCount
	}
	if totalSeatCount != t.Size {
		pos.addError("the roles add up to %d, and the team has %d seats; make them equal", totalSeatCount, t.Size)
	}
}
