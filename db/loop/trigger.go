package loop

// Trigger wakes one loop. Several calls of Notify before the loop receives from it count as one.
type Trigger chan struct{}

// NewTrigger returns a Trigger with no pending notification.
func NewTrigger() Trigger {
	return make(Trigger, 1)
}

// Notify requests a pass. It never blocks.
func (t Trigger) Notify() {
	select {
	case t <- struct{}{}:
	default:
	}
}
