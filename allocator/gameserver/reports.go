package gameserver

import (
	"context"
	"errors"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

// pendingReport is a queued report. Reports are sent in order, and each is retried until Muster responds.
type pendingReport struct {
	report api.Report

	// Server.mu guards the result.
	hasResponse bool
	err         error
}

// Disconnected reports that a player's connection dropped. The seat is kept for the mode's rejoin_grace.
func (s *Server) Disconnected(playerID string) {
	s.queueReport(api.Report{Disconnected: []string{playerID}})
}

// Left reports that a player has left the match permanently.
func (s *Server) Left(playerID string) {
	s.queueReport(api.Report{Left: []string{playerID}})
}

// Backfill enables or disables the replacement of players who leave.
func (s *Server) Backfill(enabled bool) {
	s.queueReport(api.Report{Backfill: &enabled})
}

// End ends the match, and returns once Muster has the result. Call it last, because an agent then stops the process.
func (s *Server) End(ctx context.Context, result api.Result) error {
	return s.sendReportAndWait(ctx, api.Report{Ended: &result})
}

// queueReport adds the IDs of the server and the hosted match to report, and queues it unless Run has stopped.
func (s *Server) queueReport(report api.Report) *pendingReport {
	report.ServerID = s.id
	pending := &pendingReport{report: report}
	s.updateState(func() {
		if s.hostedMatch != nil {
			pending.report.MatchID = s.hostedMatch.MatchID
		}
		if !s.stopped {
			s.pendingReports = append(s.pendingReports, pending)
		}
	})
	return pending
}

// sendReportAndWait queues report and waits for Muster's response. It returns ErrRetired if Run stops first, or if the
// server is no longer registered.
func (s *Server) sendReportAndWait(ctx context.Context, report api.Report) error {
	pending := s.queueReport(report)
	reportErr := ErrRetired
	err := s.waitUntil(ctx, func() bool {
		if pending.hasResponse {
			reportErr = pending.err
		}
		return pending.hasResponse || s.stopped
	})
	if err != nil {
		return err
	}

	problem, ok := errors.AsType[*api.Problem](reportErr)
	if ok && problem.Code == api.CodeGone {
		return ErrRetired
	}
	return reportErr
}

// sendReports sends the queued reports in order until ctx is cancelled.
func (s *Server) sendReports(ctx context.Context) {
	for {
		pending, err := s.dequeueReport(ctx)
		if err != nil {
			return
		}
		err = client.Persist(ctx, func(ctx context.Context) error {
			_, err := s.muster.Report(ctx, pending.report)
			return err
		})
		s.updateState(func() {
			pending.hasResponse = ctx.Err() == nil
			pending.err = err
		})
	}
}

// dequeueReport waits until a report is queued, and removes and returns the oldest.
func (s *Server) dequeueReport(ctx context.Context) (*pendingReport, error) {
	var oldest *pendingReport
	err := s.waitUntil(ctx, func() bool {
		if len(s.pendingReports) == 0 {
			return false
		}
		oldest = s.pendingReports[0]
		s.pendingReports = s.pendingReports[1:]
		return true
	})
	return oldest, err
}
