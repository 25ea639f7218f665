package config

import (
	"cmp"
	"math"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
)

// Never is a wait that no ticket reaches. It disables the setting that has it.
const Never = time.Duration(math.MaxInt64)

// Schedule is a limit that increases with a ticket's wait. It is linear between its points, which are sorted by After,
// and constant before the first and after the last. An empty schedule is no limit.
type Schedule []Point

// Point is the value of a Schedule or of Steps at one wait.
type Point struct {
	After time.Duration
	Value float64
}

// At returns the limit after wait.
func (s Schedule) At(wait time.Duration) float64 {
	for i, next := range s {
		if wait > next.After {
			continue
		}
		if i == 0 || wait == next.After {
			return next.Value
		}
		previous := s[i-1]
		elapsed := float64(wait - previous.After)
		segmentDuration := float64(next.After - previous.After)
		return previous.Value + (next.Value-previous.Value)*elapsed/segmentDuration
	}
	return s.Cap()
}

// Cap returns the maximum of the limit, which is +Inf for an empty schedule.
func (s Schedule) Cap() float64 {
	if len(s) == 0 {
		return math.Inf(1)
	}
	return s[len(s)-1].Value
}

// WaitToReach returns the shortest wait at which the limit is at least value, or Never.
func (s Schedule) WaitToReach(value float64) time.Duration {
	if len(s) == 0 || value <= s[0].Value {
		return 0
	}
	for i, next := range s {
		if value <= next.Value {
			previous := s[i-1]
			segmentDuration := float64(next.After - previous.After)
			elapsed := segmentDuration * (value - previous.Value) / (next.Value - previous.Value)
			return previous.After + time.Duration(math.Ceil(elapsed))
		}
	}
	return Never
}

// UnmarshalYAML decodes a number, or a mapping from waits to numbers.
func (s *Schedule) UnmarshalYAML(node *yaml.Node) error {
	points, err := decodePoints(node, "{0s: 50, 12s: 450}")
	if err != nil {
		return err
	}

	isAscending := slices.IsSortedFunc(points, func(a, b Point) int { return cmp.Compare(a.Value, b.Value) })
	if !isAscending {
		return newDecodeError(node, "the schedule narrows; a limit must not decrease as a ticket waits")
	}
	*s = points
	return nil
}

// decodePoints decodes a number, or a mapping from waits to numbers, into points that are sorted by After. example is
// quoted in the error.
func decodePoints(node *yaml.Node, example string) ([]Point, error) {
	valueByWait, isValid := decodeValuesByWait(node)
	if !isValid {
		const format = "expected a number, or a schedule such as %s that has each wait once, with its unit"
		return nil, newDecodeError(node, format, example)
	}

	var points []Point
	for wait, value := range valueByWait {
		if wait < 0 || !isInRange(value, 0, math.MaxFloat64) {
			return nil, newDecodeError(node, "waits and limits must be finite and not negative")
		}
		points = append(points, Point{After: wait, Value: value})
	}
	slices.SortFunc(points, func(a, b Point) int { return cmp.Compare(a.After, b.After) })
	return points, nil
}

func decodeValuesByWait(node *yaml.Node) (map[time.Duration]float64, bool) {
	var constant float64
	if err := node.Decode(&constant); err == nil {
		return map[time.Duration]float64{0: constant}, true
	}

	valueByWait := map[time.Duration]float64{}
	if err := node.Decode(&valueByWait); err != nil {
		return nil, false
	}
	// Two spellings of one wait, such as 60s and 1m, decode to a single entry.
	hasEveryEntry := 2*len(valueByWait) == len(node.Content)
	return valueByWait, len(valueByWait) > 0 && hasEveryEntry
}

// Steps is an integer minimum that decreases with a ticket's wait. It changes only at its points.
type Steps []Point

// At returns the minimum after wait, which is fullValue before the first point.
func (s Steps) At(wait time.Duration, fullValue int) int {
	minimum := fullValue
	for _, step := range s {
		if wait >= step.After {
			minimum = int(step.Value)
		}
	}
	return minimum
}

// UnmarshalYAML decodes a number, or a mapping from waits to numbers.
func (s *Steps) UnmarshalYAML(node *yaml.Node) error {
	points, err := decodePoints(node, "{10s: 4, 30s: 2}")
	if err != nil {
		return err
	}

	for _, point := range points {
		if point.Value < 1 || point.Value != math.Trunc(point.Value) {
			return newDecodeError(node, "a minimum must be a whole number, 1 or more")
		}
	}
	isDescending := slices.IsSortedFunc(points, func(a, b Point) int { return cmp.Compare(b.Value, a.Value) })
	if !isDescending {
		return newDecodeError(node, "the schedule narrows; a minimum must not increase as a ticket waits")
	}
	*s = points
	return nil
}

// Wait is a duration that may also be written `never`.
type Wait time.Duration

// UnmarshalYAML decodes a duration or `never`.
func (w *Wait) UnmarshalYAML(node *yaml.Node) error {
	if node.Value == "never" {
		*w = Wait(Never)
		return nil
	}

	duration, err := time.ParseDuration(node.Value)
	if err != nil || duration < 0 {
		return newDecodeError(node, "expected a duration with its unit, such as 30s, or never")
	}
	*w = Wait(duration)
	return nil
}
