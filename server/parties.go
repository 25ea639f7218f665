package server

import (
	"cmp"
	"context"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/visibility"
)

type removeMemberInput struct {
	ID       string `path:"id"`
	PlayerID string `path:"player_id"`
}

type updateMemberInput struct {
	ID       string `path:"id"`
	PlayerID string `path:"player_id"`
	Body     api.PlayerRequest
}

func (s *Server) createParty(
	ctx context.Context,
	call requestContext,
	input *bodyInput[*api.MemberRequest],
) (*api.Party, error) {
	request := cmp.Or(input.Body, &api.MemberRequest{})
	leader, err := s.buildPartyMember(call, *request)
	if err != nil {
		return nil, err
	}
	if s.configs.Current().Version == 0 {
		return nil, api.Refuse(api.CodeWrongState, "no configuration has been applied")
	}

	party, err := s.parties.Create(ctx, leader)
	if err != nil {
		return nil, err
	}
	return visibility.FilterParty(call.Caller, party), nil
}

func (s *Server) joinParty(
	ctx context.Context,
	call requestContext,
	input *bodyInput[api.JoinRequest],
) (*api.Party, error) {
	member, err := s.buildPartyMember(call, input.Body.MemberRequest)
	if err != nil {
		return nil, err
	}
	if input.Body.Code == "" {
		return nil, newRequiredFieldError("code")
	}

	party, err := s.parties.Join(ctx, input.Body.Code, member)
	if err != nil {
		return nil, err
	}
	return visibility.FilterParty(call.Caller, party), nil
}

func (s *Server) getParty(ctx context.Context, call requestContext, input *idInput) (*api.Party, error) {
	partyID, err := parseID("party", input.ID)
	if err != nil {
		return nil, err
	}

	parties, err := s.parties.GetParties(ctx, []int64{partyID})
	if err != nil {
		return nil, err
	}
	party := parties[0]
	if party == nil || !visibility.CanSeeParty(call.Caller, party) {
		return nil, model.NewPartyNotFoundError()
	}
	return visibility.FilterParty(call.Caller, party), nil
}

func (s *Server) disbandParty(ctx context.Context, call requestContext, input *idInput) (*api.Party, error) {
	partyID, err := parseID("party", input.ID)
	if err != nil {
		return nil, err
	}

	party, err := s.parties.Disband(ctx, partyID, call.PlayerID)
	if err != nil {
		return nil, err
	}
	return visibility.FilterParty(call.Caller, party), nil
}

func (s *Server) setPartyLeader(
	ctx context.Context,
	call requestContext,
	input *idBodyInput[api.LeaderRequest],
) (*api.Party, error) {
	partyID, err := parseID("party", input.ID)
	if err != nil {
		return nil, err
	}
	if input.Body.PlayerID == "" {
		return nil, newRequiredFieldError("player_id")
	}

	party, err := s.parties.PromoteMember(ctx, partyID, call.PlayerID, input.Body.PlayerID)
	if err != nil {
		return nil, err
	}
	return visibility.FilterParty(call.Caller, party), nil
}

func (s *Server) updatePartyMember(
	ctx context.Context,
	call requestContext,
	input *updateMemberInput,
) (*api.Party, error) {
	partyID, err := parseID("party", input.ID)
	if err != nil {
		return nil, err
	}
	member, err := s.buildPartyMember(call, api.MemberRequest{PlayerID: input.PlayerID, PlayerRequest: input.Body})
	if err != nil {
		return nil, err
	}

	party, err := s.parties.UpdateMember(ctx, partyID, call.PlayerID, member)
	if err != nil {
		return nil, err
	}
	return visibility.FilterParty(call.Caller, party), nil
}

func (s *Server) removePartyMember(
	ctx context.Context,
	call requestContext,
	input *removeMemberInput,
) (*api.Party, error) {
	partyID, err := parseID("party", input.ID)
	if err != nil {
		return nil, err
	}

	party, err := s.parties.RemoveMember(ctx, partyID, call.PlayerID, input.PlayerID)
	if err != nil {
		return nil, err
	}
	return visibility.FilterParty(call.Caller, party), nil
}

// buildPartyMember validates request as far as is possible without a mode. The rest is validated when the party
// queues. A request without a PlayerID is for the caller.
func (s *Server) buildPartyMember(call requestContext, request api.MemberRequest) (model.PartyMember, error) {
	member := model.PartyMember{PlayerID: cmp.Or(request.PlayerID, call.PlayerID), Details: request.PlayerRequest}
	if err := call.checkPlayerID("player_id", member.PlayerID); err != nil {
		return model.PartyMember{}, err
	}
	if err := admission.ValidatePartyMember(s.configs.Current(), &member.Details, call.PlayerID); err != nil {
		return model.PartyMember{}, err
	}
	return member, nil
}
