# An example configuration, and the one that `muster dev` starts with. docs/reference/configuration.md lists every key.
regions:
  eu-west: {datacenters: [fra]}

fleets:
  arena: {min_warm: 2, max_servers: 50}

modes:
  duel:
    teams: {count: 2, size: 1}
    fleet: arena

  ranked_5v5:
    teams: {count: 2, size: 5}
    premade_bonus: 25
    ready_check: 10s
    fleet: arena

  conquest_32:
    teams: {count: 2, size: 16}
    skill_band: {0s: 100, 4s: 300, 12s: 600, 30s: 900}
    min_connected: 28
    backfill: true
    fleet: arena
