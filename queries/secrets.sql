-- The secrets table has one row: the installation's secret, from which token signing keys are derived.

-- Returns the secret.
-- name: SecretsRead :one
SELECT secret FROM secrets;
