package store

import (
	"context"
	"fmt"

	"github.com/muster/muster/db/model"
)

// ApplyReplies accepts or declines seats. The result of each reply has its match as it is after the whole batch.
func (s *Store) ApplyReplies(ctx context.Context, replies []model.Reply) ([]Result[*model.Match], error) {
	getMatchID := func(reply model.Reply) int64 { return reply.MatchID }
	return submitMatchCalls(ctx, s.stalls, s.replies, replies, getMatchID)
}

func (s *Store) applyReplyBatch(ctx context.Context, replies []model.Reply) ([]Result[*model.Match], error) {
	matchIDs := make([]int64, len(replies))
	for i, reply := range replies {
		matchIDs[i] = reply.MatchID
	}

	results := make([]Result[*model.Match], len(replies))
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		if err := u.lockMatches(ctx, matchIDs); err != nil {
			return err
		}
		for i, reply := range replies {
			results[i] = u.applyReply(reply)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("apply ready check replies: %w", err)
	}
	return results, nil
}

func (u *unitOfWork) applyReply(reply model.Reply) Result[*model.Match] {
	match := u.matchesByID[reply.MatchID]
	if match == nil {
		return Result[*model.Match]{Err: model.NewMatchOverError(reply.MatchID)}
	}
	err := match.ApplyReply(u.now, reply)
	return Result[*model.Match]{Value: match.Match, Err: err}
}
