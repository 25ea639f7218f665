package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/server/api"
)

// autoscaleReview is the part of Agones' FleetAutoscaleReview that Muster uses.
type autoscaleReview struct {
	Request  autoscaleRequest  `json:"request,omitzero"`
	Response autoscaleResponse `json:"response"`
}

type autoscaleRequest struct {
	UID    string `json:"uid"`
	Status struct {
		AllocatedReplicas uint32 `json:"allocatedReplicas"`
	} `json:"status"`
}

type autoscaleResponse struct {
	UID      string `json:"uid"`
	Scale    bool   `json:"scale"`
	Replicas int    `json:"replicas"`
}

// serveAgonesWebhook responds to a FleetAutoscaler. It bypasses huma, because Agones sends fields that Muster does not
// know, and no credentials, so the key is in the URL. Agones copies that URL into Kubernetes Events, so the route
// accepts only an autoscaler key, which no other route accepts.
func (s *Server) serveAgonesWebhook(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, api.MaxBodyBytes)
	response, err := s.buildAutoscaleResponse(r)
	if err != nil {
		writeProblem(w, r, s.log, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, autoscaleReview{Response: response}) // Agones may have disconnected
}

func (s *Server) buildAutoscaleResponse(r *http.Request) (autoscaleResponse, error) {
	query := r.URL.Query()
	if _, err := s.authorizer.authorizeRequest(r, query.Get("key"), autoscalerRoles); err != nil {
		return autoscaleResponse{}, err
	}
	group := serverGroup{
		fleetName:  r.PathValue("fleet"),
		datacenter: r.PathValue("datacenter"),
		build:      query.Get("build"),
	}
	fleet, err := s.resolveFleet(group.fleetName, group.datacenter, group.build)
	if err != nil {
		return autoscaleResponse{}, err
	}
	request, err := decodeAutoscaleRequest(r.Body)
	if err != nil {
		return autoscaleResponse{}, err
	}

	warmTarget, err := s.readWarmTarget(r.Context(), fleet, group)
	if err != nil {
		return autoscaleResponse{}, err
	}
	replicaCount := min(int(request.Status.AllocatedReplicas)+warmTarget, fleet.MaxServers)
	return autoscaleResponse{UID: request.UID, Scale: true, Replicas: replicaCount}, nil
}

func decodeAutoscaleRequest(body io.Reader) (autoscaleRequest, error) {
	var review autoscaleReview
	err := json.UnmarshalRead(body, &review)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return autoscaleRequest{}, newBodyTimeoutError()
	}
	if err != nil || review.Request.UID == "" {
		const detail = "expected a FleetAutoscaleReview with request.uid"
		return autoscaleRequest{}, api.Refuse(api.CodeMalformed, detail).About("body")
	}
	return review.Request, nil
}

// serverGroup identifies the servers that one FleetAutoscaler controls.
type serverGroup struct {
	fleetName  string
	datacenter string
	build      string
}

// readWarmTarget returns the number of warm servers that group should have. fleet is the settings of group.fleetName.
func (s *Server) readWarmTarget(ctx context.Context, fleet *config.Fleet, group serverGroup) (int, error) {
	var targets []model.WarmTarget
	var drains model.Drains
	err := s.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		targets, err = store.ReadWarmTargets(ctx, tx)
		if err != nil {
			return err
		}
		drains, err = store.ReadDrains(ctx, tx)
		return err
	})
	if err != nil {
		return 0, err
	}

	// A group without a target gets min_warm. Its servers then register, and the allocator computes a target.
	warmTarget := 0
	if fleet.ServesBuild(group.build) && !drains.CoversHost(group.datacenter, "") {
		warmTarget = fleet.MinWarm
	}

	// Matches that accept any datacenter or build are counted under an empty name. That sorts first, so an exact
	// target overrides it.
	for _, target := range targets {
		matchesDatacenter := target.Datacenter == group.datacenter || target.Datacenter == ""
		matchesBuild := target.Build == group.build || target.Build == "" && target.WaitingMatches > 0
		if target.Fleet == group.fleetName && matchesDatacenter && matchesBuild {
			warmTarget = int(target.Target)
		}
	}
	return warmTarget, nil
}
