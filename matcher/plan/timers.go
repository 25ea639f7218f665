package plan

import "container/heap"

// timers is a heap of things to be looked at, the earliest first. Nothing is taken out early: an owner skips what
// is out of date when it comes up.
type timers[T any] []timer[T]

type timer[T any] struct {
	at    moment
	value T
}

func (h *timers[T]) set(at moment, value T) {
	if at != never {
		*h = append(*h, timer[T]{at, value})
		heap.Fix(h, len(*h)-1)
	}
}

// next takes out the earliest timer, if it is due.
func (h *timers[T]) next(now moment) (first timer[T], due bool) {
	if len(*h) == 0 || (*h)[0].at > now {
		return first, false
	}
	first = (*h)[0]
	heap.Pop(h)
	return first, true
}

func (h *timers[T]) Len() int {
	return len(*h)
}

func (h *timers[T]) Less(i, j int) bool {
	return (*h)[i].at < (*h)[j].at
}

func (h *timers[T]) Swap(i, j int) {
	(*h)[i], (*h)[j] = (*h)[j], (*h)[i]
}

// Push and Pop pass no values, which would each be allocated.
func (h *timers[T]) Push(any) {}

func (h *timers[T]) Pop() any {
	last := len(*h) - 1
	(*h)[last] = timer[T]{}
	*h = (*h)[:last]
	return nil
}
