package notify

// Topic identifies the kind of a notification, and the meaning of its ids. It is the first byte of the payload.
type Topic byte

const (
	// TopicTickets carries the ids of tickets whose state or match changed.
	TopicTickets Topic = 't'
	// TopicMatchCreated carries pairs of a ticket id and the id of its first match, which has just been created. Its
	// byte is lower than that of TopicTickets, so it is delivered first.
	TopicMatchCreated Topic = 'f'
	// TopicPlayers carries pairs of the db.HashName of a player id and the id of that player's new ticket.
	TopicPlayers Topic = 'p'
	// TopicArrivals carries no ids. Tickets were queued, or seats were opened for backfill.
	TopicArrivals Topic = 'q'
	// TopicDemand carries no ids. Matches need servers, or servers became warm.
	TopicDemand Topic = 'a'
	// TopicHosts carries the ids of hosts whose servers changed.
	TopicHosts Topic = 'h'
	// TopicOverload carries the db.HashName of each mode whose matcher is overloaded.
	TopicOverload Topic = 'b'
	// TopicSettings carries no ids. The configuration or the API keys changed.
	TopicSettings Topic = 's'

	// topicResync carries no ids. The sender may have lost notifications on any topic.
	topicResync Topic = '!'
)
