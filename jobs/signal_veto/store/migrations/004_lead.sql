DROP TRIGGER IF EXISTS verdict_reached;
DROP TRIGGER IF EXISTS verdict_recounted;
DROP TABLE tally;
CREATE INDEX history_counts ON history (action, review, late, disagreed, withdrawn_at) WHERE withdrawn_at IS NULL;

ALTER TABLE channels ADD COLUMN exits TEXT;
ALTER TABLE channels ADD COLUMN move_stop TEXT CHECK (move_stop IN ('never', 'breakeven', 'trail'));
ALTER TABLE channels ADD COLUMN risk REAL CHECK (risk > 0 AND risk <= 10);
ALTER TABLE channels ADD COLUMN model_reads INTEGER NOT NULL DEFAULT 0 CHECK (model_reads IN (0, 1));

-- It has a row while the home is paused.
CREATE TABLE pause (since REAL NOT NULL);

ALTER TABLE event_log ADD COLUMN stop REAL;

ALTER TABLE posts ADD COLUMN album TEXT;  -- shared by pictures that were posted together
ALTER TABLE posts ADD COLUMN cause TEXT;  -- a code for `error`
CREATE INDEX posts_awaiting ON posts (id) WHERE cause = 'awaits_model';

ALTER TABLE subscriptions ADD COLUMN fetched_at REAL NOT NULL DEFAULT 0;  -- when the feed last had all that Telegram has
ALTER TABLE subscriptions ADD COLUMN read_at REAL NOT NULL DEFAULT 0;     -- the same, once all of that has been read
