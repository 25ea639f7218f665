package plan

import (
	"slices"

	"github.com/muster/muster/db/model"
)

// packer knows which sets of parties fit a mode's teams. It works each out once, and links it to the sets that have
// one party more.
type packer struct {
	teams    []int // sizes
	teamSize int   // the largest
	empty    packing
	known    map[string]packing
}

// packing is a set of parties of two or more; nil is the empty one. Solos fit wherever there is a seat.
type packing = *parties

type parties struct {
	sizes []byte // largest first
	fits  bool
	// lopsided is the share of a team by which the largest party outnumbers its least rival, beyond one player.
	lopsided float64
	with     []packing // by the size added
}

func newPacker(shape []model.Team) packer {
	var p packer
	for _, team := range shape {
		p.teams = append(p.teams, team.Size)
		p.teamSize = max(p.teamSize, team.Size)
	}
	p.forget()
	return p
}

func (p *packer) forget() {
	p.empty = &parties{with: make([]packing, p.teamSize+1)}
	p.known = map[string]packing{}
}

// add puts a party in a set, if the teams can take them all.
func (p *packer) add(to *packing, size int) bool {
	if size == 1 {
		return true
	}
	from := *to
	if from == nil {
		from = p.empty
	}
	if from.with[size] == nil {
		from.with[size] = p.find(append(slices.Clone(from.sizes), byte(size)))
	}
	if from.with[size].fits {
		*to = from.with[size]
	}
	return from.with[size].fits
}

func (p *packer) find(sizes []byte) packing {
	const mostKnown, searchSteps = 1 << 14, 2000
	slices.Sort(sizes)
	slices.Reverse(sizes)
	if known := p.known[string(sizes)]; known != nil {
		return known
	}
	if len(p.known) == mostKnown {
		p.forget()
	}
	steps := searchSteps
	found := &parties{
		sizes: sizes,
		fits:  fit(sizes, slices.Clone(p.teams), &steps),
		with:  make([]packing, p.teamSize+1),
	}
	rival := 1
	if len(sizes) >= len(p.teams) {
		rival = int(sizes[len(p.teams)-1])
	}
	found.lopsided = float64(max(0, int(sizes[0])-rival-1)) / float64(p.teamSize)
	p.known[string(sizes)] = found
	return found
}

func fit(sizes []byte, vacant []int, steps *int) bool {
	if len(sizes) == 0 {
		return true
	}
	size := int(sizes[0])
	for team, room := range vacant {
		if room < size || slices.Contains(vacant[:team], room) {
			continue
		}
		*steps--
		if *steps < 0 {
			return false
		}
		vacant[team] -= size
		fits := fit(sizes[1:], vacant, steps)
		vacant[team] += size
		if fits {
			return true
		}
	}
	return false
}

// fillsTeams reports whether parties of some sizes, however many of each, could fill every team exactly.
func (p *packer) fillsTeams(sizes []int) bool {
	if slices.Contains(sizes, 1) {
		return true
	}
	reached := make([]bool, p.teamSize+1)
	reached[0] = true
	for total := range reached {
		for _, size := range sizes {
			reached[total] = reached[total] || size <= total && reached[total-size]
		}
	}
	return !slices.ContainsFunc(p.teams, func(size int) bool { return !reached[size] })
}
