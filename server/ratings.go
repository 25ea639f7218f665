package server

import (
	"context"
	"math"
	"net/http"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

func (s *Server) getRatings(ctx context.Context, call requestContext, input *idInput) (*api.Ratings, error) {
	if err := call.checkPlayerID("id", input.ID); err != nil {
		return nil, err
	}
	ratings, err := s.ratings.ListRatings(ctx, input.ID)
	if err != nil {
		return nil, err
	}

	view := &api.Ratings{PlayerID: input.ID, DefaultSkill: s.auth.PlayerSettings().DefaultSkill}
	for _, rating := range ratings {
		ratingView := api.Rating{GameMode: rating.GameMode, Skill: &rating.Skill, Deviation: rating.Deviation}
		view.Ratings = append(view.Ratings, ratingView)
	}
	return view, nil
}

func (s *Server) setRating(
	ctx context.Context,
	call requestContext,
	input *idBodyInput[api.Rating],
) (*api.Ratings, error) {
	request := api.PlayerRating{PlayerID: input.ID, Rating: input.Body}
	if err := s.validateRating(request); err != nil {
		return nil, err
	}
	if err := s.ratings.SetRatings(ctx, []model.Rating{newStoredRating(request)}); err != nil {
		return nil, err
	}
	return s.getRatings(ctx, call, &idInput{ID: input.ID})
}

func (s *Server) setRatings(
	ctx context.Context,
	_ requestContext,
	input *bodyInput[api.RatingBatch],
) (*api.RatingResults, error) {
	results := make([]api.RatingResult, len(input.Body.Ratings))
	var validRatings []model.Rating
	for i, item := range input.Body.Ratings {
		if item.Err == nil {
			item.Err = s.validateRating(item.Value)
		}
		results[i].Status, results[i].Error = s.getItemStatus(ctx, item.Err, http.StatusOK)
		if item.Err == nil {
			validRatings = append(validRatings, newStoredRating(item.Value))
		}
	}

	if err := s.ratings.SetRatings(ctx, validRatings); err != nil {
		return nil, err
	}
	return &api.RatingResults{Results: results}, nil
}

func (s *Server) validateRating(rating api.PlayerRating) error {
	if err := rules.ValidateText("player_id", rating.PlayerID); err != nil {
		return err
	}
	if rating.Skill == nil || math.Abs(*rating.Skill) > config.MaxSkill {
		return newInvalidFieldError("skill", "is required, and must lie within ±%g", config.MaxSkill)
	}
	if rating.Deviation < 0 || rating.Deviation > config.MaxSkill {
		return newInvalidFieldError("deviation", "must be from 0 to %g", config.MaxSkill)
	}
	if rating.GameMode == "" {
		return nil
	}
	_, err := s.configs.Current().FindMode(rating.GameMode)
	return err
}

// newStoredRating converts a rating that validateRating has accepted.
func newStoredRating(rating api.PlayerRating) model.Rating {
	return model.Rating{
		PlayerID:  rating.PlayerID,
		GameMode:  rating.GameMode,
		Skill:     *rating.Skill,
		Deviation: rating.Deviation,
	}
}
