version: "2"
run:
  relative-path-mode: gomod
  build-tags: [extra]
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, containedctx, depguard, durationcheck, errorlint, exhaustive, fatcontext, forbidigo,
    gocritic, gosec, misspell, modernize, nilerr, nilnesserr, noctx, nolintlint, sloglint, tparallel, unconvert,
    unparam, usestdlibvars, usetesting, wastedassign]
  settings:
    depguard:
      rules:
        all:
          list-mode: lax
          files: ['$all']
          deny:
            - {pkg: github.com/pkg/errors, desc: use the standard library}
            - {pkg: math/rand$, desc: use math/rand/v2}
        product:
          list-mode: lax
          files: ['$all', '!$test', '!${base-path}/db/dbtest/**', '!${base-path}/cmd/internal/testenv/**']
          deny:
            - {pkg: github.com/testcontainers, desc: only for tests}
            - {pkg: github.com/muster/muster/db/dbtest, desc: only for tests}
        # Imports run in one direction: cmd -> allocator -> server -> matcher -> db -> migrations.
        db:
          list-mode: lax
          files:
            - '${base-path}/db/**'
            - '!$test'
          deny:
            - {pkg: github.com/muster/muster/matcher, desc: it is in a higher layer}
            - {pkg: github.com/muster/muster/server, desc: it is in a higher layer}
            - {pkg: github.com/muster/muster/allocator, desc: it is in a higher layer}
            - {pkg: github.com/muster/muster/cmd, desc: it is in a higher layer}
        matcher:
          list-mode: lax
          files:
            - '${base-path}/matcher/**'
            - '!$test'
          deny:
            - {pkg: github.com/muster/muster/server, desc: it is in a higher layer}
            - {pkg: github.com/muster/muster/allocator, desc: it is in a higher layer}
            - {pkg: github.com/muster/muster/cmd, desc: it is in a higher layer}
        server:
          list-mode: lax
          files:
            - '${base-path}/server/**'
            - '!$test'
          deny:
            - {pkg: github.com/muster/muster/allocator, desc: it is in a higher layer}
            - {pkg: github.com/muster/muster/cmd, desc: it is in a higher layer}
        allocator:
          list-mode: lax
          files:
            - '${base-path}/allocator/**'
            - '!$test'
          deny:
            - {pkg: github.com/muster/muster/cmd, desc: it is in a higher layer}
        pure:
          list-mode: lax
          files:
            - '${base-path}/db/{config,model}/**'
            - '${base-path}/matcher/{rules,admission,plan,fill,teams,simulate,estimate,partition}/**'
            - '${base-path}/allocator/scaler/**'
            - '!$test'
          allow:
            - github.com/muster/muster/db/config
            - github.com/muster/muster/db/model
          deny:
            - {pkg: github.com/muster/muster/db, desc: a pure package uses no database or network}
            - {pkg: github.com/jackc, desc: a pure package uses no database or network}
            - {pkg: database/sql, desc: a pure package uses no database or network}
            - {pkg: net$, desc: a pure package uses no database or network}
            - {pkg: net/http, desc: a pure package uses no database or network}
        public:
          list-mode: lax
          files:
            - '${base-path}/server/{api,client}/**'
            - '${base-path}/allocator/gameserver/**'
            - '!$test'
          allow:
            - github.com/muster/muster/db/model
          deny:
            - {pkg: github.com/muster/muster/db, desc: games link this package}
            - {pkg: github.com/muster/muster/matcher, desc: games link this package}
            - {pkg: github.com/jackc, desc: games link this package}
            - {pkg: github.com/danielgtaylor/huma, desc: games link this package}
    errcheck:
      check-type-assertions: true
      exclude-functions: ['(*github.com/muster/muster/cmd/internal/testenv.Env).RequireErrorCode']
    exhaustive: {default-signifies-exhaustive: true}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until)$', msg: a pure package takes the time as an argument}
    gosec: {excludes: [G104, G115, G404]} # errcheck's job; integer conversions; seeded randomness
    nolintlint: {require-explanation: true, require-specific: true}
    sloglint: {no-global: all, static-msg: true, key-naming-case: snake}
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - {path-except: ^(matcher/(rules|admission|plan|fill|teams|simulate|estimate|partition)|allocator/scaler|db/config|db/model)/, linters: [forbidigo]}
      - {path: _test\.go$, linters: [forbidigo, gosec, noctx, unparam]}
formatters:
  enable: [gofumpt, goimports, golines]
  settings:
    golines: {max-len: 120, tab-len: 4, reformat-tags: false, chain-split-dots: false}
