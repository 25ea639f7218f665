package server

import (
	"context"
	"net/http"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

func (s *Server) applyReport(
	ctx context.Context,
	call requestContext,
	input *idBodyInput[api.Report],
) (*api.ReportReply, error) {
	serverID, err := call.parseServerID(input.ID)
	if err != nil {
		return nil, err
	}
	input.Body.ServerID = api.ID(serverID)

	results, err := s.applyReportBatch(ctx, api.NewBatch(input.Body))
	if err != nil {
		return nil, err
	}
	if results[0].Error != nil {
		return nil, results[0].Error
	}
	return results[0].Reply, nil
}

func (s *Server) applyReports(
	ctx context.Context,
	_ requestContext,
	input *bodyInput[api.ReportBatch],
) (*api.ReportResults, error) {
	results, err := s.applyReportBatch(ctx, input.Body.Reports)
	if err != nil {
		return nil, err
	}
	return &api.ReportResults{Results: results}, nil
}

func (s *Server) applyReportBatch(ctx context.Context, batch api.Batch[api.Report]) ([]api.ReportResult, error) {
	errs := make([]error, len(batch))
	for i := range batch {
		errs[i] = batch[i].Err
		if errs[i] == nil {
			errs[i] = validateReport(&batch[i].Value)
		}
	}

	getReport := func(i int) model.Report { return convertReport(batch[i].Value) }
	unseatedPlayerIDs, err := applyToValidItems(ctx, errs, getReport, s.store.ApplyReports)
	if err != nil {
		return nil, err
	}

	results := make([]api.ReportResult, len(batch))
	for i := range results {
		results[i].Status, results[i].Error = s.getItemStatus(ctx, errs[i], http.StatusOK)
		if errs[i] == nil {
			results[i].Reply = &api.ReportReply{Unseated: unseatedPlayerIDs[i]}
		}
	}
	return results, nil
}

func convertReport(report api.Report) model.Report {
	return model.Report{
		ServerID:     report.ServerID,
		MatchID:      report.MatchID,
		Connected:    report.Connected,
		Disconnected: report.Disconnected,
		Left:         report.Left,
		Backfill:     report.Backfill,
		Ended:        (*model.Result)(report.Ended),
		Ready:        report.Ready,
	}
}

func validateReport(report *api.Report) error {
	playerCount := len(report.Connected) + len(report.Disconnected) + len(report.Left)
	concernsMatch := playerCount > 0 || report.Backfill != nil || report.Ended != nil
	switch {
	case report.ServerID == 0:
		return newRequiredFieldError("server_id")
	case report.MatchID == 0 && concernsMatch:
		return newInvalidFieldError("match_id", "is required unless the report only sets ready")
	case playerCount > api.MaxBatch:
		return api.Refuse(api.CodeTooLarge, "a report may list at most %d players", api.MaxBatch).About("connected")
	default:
		return nil
	}
}
