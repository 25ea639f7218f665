package fill

import (
	"slices"
	"sort"

	"github.com/muster/muster/matcher/rules"
)

// anywhere is the datacenter of the bin for tickets that name none.
const anywhere = ""

type binKey struct{ build, key, datacenter string }

// bin is the tickets that may use one datacenter now, and that no hard value keeps apart.
type bin struct {
	roles   [][tiers]shelf
	tickets int
}

// The tiers of a role's shelves.
const (
	firstChoice = iota
	otherChoice
	tiers
)

// shelf is tickets in the index's order.
type shelf struct {
	rising, falling rail
	labelled        []map[string]*shelf // by rule, once it is sought
}

// rail is tickets in the order in which a search meets them, going one way from a rating.
type rail struct {
	items []*item
	skips []int32 // for a taken ticket, how many after it are known to be taken too
}

// shelve fills the bins, once.
func (p *SearchSession) shelve() {
	if p.bins != nil {
		return
	}
	p.bins = map[binKey]*bin{}
	roles := max(1, len(p.mode.Roles))
	named := map[string]bool{anywhere: true}
	tierOf := make([]int, roles)
	for _, it := range p.index.inOrder() {
		if it.takenIn == p.number {
			continue
		}
		t := it.ticket
		wait := t.Wait(p.now)
		it.band = p.mode.Band(t, wait)
		p.rankRoles(t, tierOf)
		file := func(datacenter string) {
			key := binKey{t.ServerBuild, t.PartitionKey, datacenter}
			b := p.bins[key]
			if b == nil {
				b = &bin{roles: make([][tiers]shelf, roles)}
				p.bins[key] = b
				if !named[datacenter] {
					p.datacenters = append(p.datacenters, datacenter)
					named[datacenter] = true
				}
			}
			b.tickets++
			for role, tier := range tierOf {
				if tier < tiers {
					b.roles[role][tier].add(it)
				}
			}
		}
		if t.AnyDatacenter {
			file(anywhere)
		}
		for _, place := range t.Datacenters {
			if wait >= place.After {
				file(place.Datacenter)
			}
		}
	}
}

// rankRoles sets the best tier in which any of a ticket's players takes each role now, or tiers if none does.
func (p *SearchSession) rankRoles(t *rules.Ticket, tierOf []int) {
	for role, name := range p.mode.Roles {
		tierOf[role] = tiers
		for i := range t.Players {
			switch rank := slices.Index(p.mode.OpenRoles(&t.Players[i], t.Wait(p.now)), name); {
			case rank == 0 && len(t.Players[i].Roles) > 0:
				tierOf[role] = firstChoice
			case rank >= 0:
				tierOf[role] = min(tierOf[role], otherChoice)
			}
		}
	}
}

func (s *shelf) add(it *item) {
	s.rising.items = append(s.rising.items, it)
}

// label is a part of a shelf: the tickets that offer a value under one rule. With no rule, it is the whole.
type label struct {
	rule  int
	value string
}

var everything = label{rule: -1}

// part is nil if no ticket has the label.
func (s *shelf) part(l label) *shelf {
	if len(s.rising.items) == 0 {
		return nil
	}
	if l == everything {
		return s
	}
	for len(s.labelled) <= l.rule {
		s.labelled = append(s.labelled, nil)
	}
	if s.labelled[l.rule] == nil {
		parts := map[string]*shelf{}
		for _, it := range s.rising.items {
			for _, value := range it.ticket.IndexKeys(l.rule) {
				part := parts[value]
				if part == nil {
					part = &shelf{}
					parts[value] = part
				}
				part.add(it)
			}
		}
		s.labelled[l.rule] = parts
	}
	return s.labelled[l.rule][l.value]
}

// cursors start at a rating, and go up and down.
func (s *shelf) cursors(rating float64, tier int) (up, down cursor) {
	items := s.rising.items
	if s.falling.items == nil {
		// Equal ratings keep their order, so that the older comes first in both directions.
		s.falling.items = make([]*item, 0, len(items))
		for end := len(items); end > 0; {
			start := end - 1
			for start > 0 && items[start-1].rating == items[start].rating {
				start--
			}
			s.falling.items = append(s.falling.items, items[start:end]...)
			end = start
		}
		s.rising.skips = make([]int32, len(items))
		s.falling.skips = make([]int32, len(items))
	}
	below := sort.Search(len(items), func(i int) bool { return items[i].rating >= rating })
	return cursor{&s.rising, below, tier}, cursor{&s.falling, len(items) - below, tier}
}

type cursor struct {
	rail *rail
	at   int
	tier int
}

// peek is the next ticket that the pass has not taken, or nil. It shortens the way for the next search.
func (c *cursor) peek(pass uint64) *item {
	items := c.rail.items
	skips := c.rail.skips
	start := c.at
	for c.at < len(items) && items[c.at].takenIn == pass {
		c.at += 1 + int(skips[c.at])
	}
	for start < c.at {
		next := start + 1 + int(skips[start])
		skips[start] = int32(c.at - start - 1)
		start = next
	}
	if c.at == len(items) {
		return nil
	}
	return items[c.at]
}
