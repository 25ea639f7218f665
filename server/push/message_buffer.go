package push

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/server/api"
)

// messageBuffer holds the encoded messages that wait for a socket's writer, or one incoming frame. Buffers are pooled,
// so that an idle socket holds none.
type messageBuffer struct {
	bytes.Buffer
	endOffsets []int       // where each message ends
	scratch    api.Message // the message being encoded, which would otherwise be allocated on the heap
}

var messageBufferPool = sync.Pool{New: func() any { return new(messageBuffer) }}

func acquireMessageBuffer() *messageBuffer {
	buffer, _ := messageBufferPool.Get().(*messageBuffer)
	buffer.Reset()
	buffer.endOffsets = buffer.endOffsets[:0]
	return buffer
}

func (b *messageBuffer) release() {
	messageBufferPool.Put(b)
}

// appendMessage encodes message, with encodedTeams as its last field unless that is nil.
//
// Every player of a match receives the same roster, which is most of a ready message. Copying its encoding takes a
// fifth of the time of encoding it for each player in a 5v5. A jsontext.Value would be parsed again, and saves little.
func (b *messageBuffer) appendMessage(message *api.Message, encodedTeams []byte) error {
	b.scratch = *message
	if err := json.MarshalWrite(&b.Buffer, &b.scratch); err != nil {
		return err
	}
	if encodedTeams != nil {
		b.Truncate(b.Len() - len("}"))
		b.WriteString(`,"teams":`)
		b.Write(encodedTeams)
		b.WriteString("}")
	}
	b.endOffsets = append(b.endOffsets, b.Len())
	return nil
}
