-- The webhook_suspensions table has the webhook URLs to which no node may send, either until a time or until a newer
-- configuration version.

-- Inserts or extends a suspension, and never shortens one. Locks that row; the loser of a race waits, and then extends
-- the winner's result.
-- name: WebhookSuspensionsExtend :exec
INSERT INTO webhook_suspensions AS s (webhook, url_hash, paused_until, gone_config_version)
VALUES (@webhook, @url_hash, now() + @pause::interval, @gone_config_version)
ON CONFLICT (webhook, url_hash) DO UPDATE
SET paused_until = greatest(s.paused_until, excluded.paused_until),
    gone_config_version = greatest(s.gone_config_version, excluded.gone_config_version);

-- Returns whether the webhook URL is suspended now, under config_version.
-- name: WebhookSuspensionsIsActive :one
SELECT EXISTS (
    SELECT FROM webhook_suspensions
    WHERE webhook = @webhook AND url_hash = @url_hash
      AND (paused_until > now() OR gone_config_version >= @config_version::integer)
);
