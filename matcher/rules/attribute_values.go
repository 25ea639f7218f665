package rules

import (
	"slices"
	"strconv"

	"github.com/muster/muster/db/model"
)

// maxLinearSearchSize is the largest stringSet for which a linear search is faster than a binary search.
const maxLinearSearchSize = 8

// stringSet is a sorted list without duplicates.
type stringSet []string

func newStringSet(values []string) stringSet {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

func (s stringSet) contains(value string) bool {
	if len(s) <= maxLinearSearchSize {
		return slices.Contains(s, value)
	}
	_, isFound := slices.BinarySearch(s, value)
	return isFound
}

// getAttributeValues returns a player's attribute as strings. A scalar becomes a list of one.
func getAttributeValues(player *model.Player, attribute string) []string {
	switch value := player.ResolvedAttributes[attribute].(type) {
	case []string:
		return value
	case string:
		return []string{value}
	case float64:
		return []string{formatNumber(value)}
	case bool:
		return []string{strconv.FormatBool(value)}
	}
	return nil
}

// collectAttributeValues returns the union of the values that the players of ticket have for attribute.
func collectAttributeValues(ticket *Ticket, attribute string) stringSet {
	var values []string
	for i := range ticket.Players {
		values = append(values, getAttributeValues(&ticket.Players[i], attribute)...)
	}
	return newStringSet(values)
}

// formatNumber returns the same string for equal numbers. Adding 0 turns -0 into 0.
func formatNumber(value float64) string {
	return strconv.FormatFloat(value+0, 'f', -1, 64)
}
