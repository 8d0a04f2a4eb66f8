-- The outside services that have failed, and have not worked since.
CREATE VIEW holds AS
SELECT topic AS service, reason, since, until, ban, region_blocked, held_at
FROM trouble WHERE kind = 'outage' AND since IS NOT NULL;
