-- What is wrong, and who has heard of it. Times are Unix seconds.
CREATE TABLE trouble (
    topic          TEXT PRIMARY KEY NOT NULL,
    kind           TEXT,  -- outage, fault or urgent; or NULL if other tables show it, as they do a stuck row
    subject        TEXT,  -- what the phone calls it
    reason         TEXT,
    since          REAL,  -- NULL once it is over
    held_at        REAL,  -- a service in an outage is left alone from held_at to until
    until          REAL NOT NULL DEFAULT 0,
    ban            INTEGER NOT NULL DEFAULT 0,
    region_blocked INTEGER NOT NULL DEFAULT 0,
    down_since     REAL,  -- set while the phone's last word on it is DOWN
    mailed_at      REAL
);

INSERT INTO trouble (topic, kind, reason, since, held_at, until, ban, region_blocked)
SELECT service, 'outage', reason, since, since, until, ban, region_blocked FROM holds;
INSERT OR IGNORE INTO trouble (topic) SELECT topic FROM alarms;
UPDATE trouble SET (subject, down_since) = (SELECT subject, since FROM alarms WHERE topic = trouble.topic);
DROP TABLE holds;
DROP TABLE alarms;

-- The events up to its cursor that a destination has yet to take. One that is done stays only if it was dropped, or
-- is the first follow of its key that may have arrived.
CREATE TABLE outbox (
    destination TEXT NOT NULL,
    key         TEXT NOT NULL,
    seq         INTEGER,
    action      TEXT NOT NULL,
    can_wait    INTEGER NOT NULL DEFAULT 1,  -- 0 for all of a key's events, once a close or stop move is among them
    due_at      REAL NOT NULL DEFAULT 0,
    failure     TEXT,                        -- with done_at, it was dropped
    done_at     REAL,
    has_follow  INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX outbox_key ON outbox (destination, key, seq);
CREATE INDEX outbox_due ON outbox (destination, can_wait, due_at, seq) WHERE done_at IS NULL;
CREATE INDEX outbox_failures ON outbox (destination, done_at) WHERE failure IS NOT NULL;

INSERT INTO outbox (destination, key, seq, action, due_at, failure)
SELECT destination, key, seq, action, due_at, failure FROM deliveries JOIN event_log USING (seq);
INSERT INTO outbox (destination, key, action, failure, done_at)
SELECT destination, key, action, cause, at FROM dropped_deliveries;
INSERT INTO outbox (destination, key, action, done_at, has_follow)
SELECT destination, key, 'follow', 0, 1 FROM sent_follows;
DROP TABLE deliveries;
DROP TABLE dropped_deliveries;
DROP TABLE sent_follows;

ALTER TABLE cursors ADD COLUMN rested_at REAL NOT NULL DEFAULT 0;  -- when it could take a whole burst again

CREATE INDEX posts_refused ON posts (coalesce(posted_at, received_at)) WHERE reading = 'refused';
