version: "2"
sql:
  - engine: postgresql
    schema: migrations
    queries: queries
    gen:
      go:
        package: sqlc
        out: db/sqlc
        sql_package: pgx/v5
        output_db_file_name: queries.sql.go
        output_models_file_name: models.sql.go
        emit_exported_queries: true
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        query_parameter_limit: 3
        rename: {api_key: APIKey, ids: IDs, event_ids: EventIDs, match_ids: MatchIDs, distinct_match_ids: DistinctMatchIDs, ticket_ids: TicketIDs, player_ids: PlayerIDs, server_ids: ServerIDs, host_ids: HostIDs, party_ids: PartyIDs}
        overrides:
          - {db_type: timestamptz, go_type: time.Time}
          - {db_type: timestamptz, nullable: true, go_type: {import: time, type: Time, pointer: true}}
          - {db_type: pg_catalog.interval, go_type: time.Duration}
          - {db_type: interval, go_type: time.Duration}
          - {db_type: xid8, go_type: uint64}
