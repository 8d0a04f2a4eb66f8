-- From this format on, migrations hold tables and indexes. Views and triggers are in ../definitions.

DROP TRIGGER IF EXISTS requeue_row;
DROP TRIGGER IF EXISTS inbox_inserted;
DROP TRIGGER IF EXISTS inbox_named;
DROP TRIGGER IF EXISTS inbox_edited;
DROP INDEX IF EXISTS history_message;
DROP INDEX IF EXISTS history_unposted;

ALTER TABLE inbox RENAME COLUMN spare_model TO review_only_if_fresh;
ALTER TABLE unwritten_dumps RENAME COLUMN exchange TO transcript;
CREATE INDEX inbox_channel ON inbox (channel, queue_time);

-- What is remembered of each signal, whatever becomes of its inbox rows.
CREATE TABLE signals (
    signal_id    INTEGER PRIMARY KEY,
    id           INTEGER NOT NULL,  -- its latest inbox row
    name         TEXT,              -- channel:message_id as last given
    key          TEXT,              -- fixed by the first verdict
    published_at TEXT,              -- as last given
    received_at  INTEGER NOT NULL,  -- when that was
    judged_as    TEXT               -- the values behind the last verdict, to find edits that no trigger saw
);
CREATE INDEX signals_name ON signals (name) WHERE name IS NOT NULL;
CREATE INDEX signals_key ON signals (key) WHERE key IS NOT NULL;

-- Every inbox id that was ever used.
CREATE TABLE signal_rows (id INTEGER PRIMARY KEY, signal_id INTEGER NOT NULL);

-- Cancels, closes and stop moves. They belong to the signal, and so outlast its verdicts.
CREATE TABLE follow_ups (
    signal_id INTEGER NOT NULL,
    at        REAL NOT NULL,
    action    TEXT NOT NULL,
    stop      TEXT,
    scored    INTEGER NOT NULL  -- 0 if it comes of an edit or a deletion, which must not change a channel's results
);
CREATE INDEX follow_ups_signal ON follow_ups (signal_id, at);

-- The public view `events` leaves out what is only for the phone.
CREATE TABLE event_log (
    seq     INTEGER PRIMARY KEY,
    at      TEXT NOT NULL,
    key     TEXT NOT NULL,
    action  TEXT NOT NULL,
    reason  TEXT,
    verdict INTEGER  -- its seq in history
);
CREATE INDEX event_log_key ON event_log (key);

-- How far each destination has read the log, and the events up to there that it has not taken yet.
CREATE TABLE cursors (
    destination TEXT PRIMARY KEY,
    seq         INTEGER NOT NULL,
    sent_at     REAL NOT NULL DEFAULT 0  -- when it was last sent something, so that every tick keeps to its rate limit
);
CREATE TABLE deliveries (
    destination TEXT NOT NULL,
    seq         INTEGER NOT NULL,
    due_at      REAL NOT NULL DEFAULT 0,
    failure     TEXT,
    PRIMARY KEY (destination, seq)
) WITHOUT ROWID;
CREATE TABLE dropped_deliveries (destination TEXT NOT NULL, at REAL NOT NULL, key TEXT NOT NULL, action TEXT NOT NULL, cause TEXT NOT NULL);
CREATE INDEX dropped_deliveries_at ON dropped_deliveries (at);

-- The keys whose follow may have reached a destination.
CREATE TABLE sent_follows (destination TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (destination, key)) WITHOUT ROWID;

-- What the phone has been told is down, and has not yet been told is back.
CREATE TABLE alarms (topic TEXT PRIMARY KEY, subject TEXT NOT NULL, since REAL NOT NULL);

CREATE TABLE channels (
    name               TEXT PRIMARY KEY NOT NULL,
    trade              INTEGER NOT NULL DEFAULT 1 CHECK (trade IN (0, 1)),
    min_avg_range_pct  REAL CHECK (min_avg_range_pct BETWEEN 0 AND 100),
    min_momentum_pct   REAL CHECK (min_momentum_pct BETWEEN -100 AND 100),
    default_stop_pct   REAL CHECK (default_stop_pct > 0 AND default_stop_pct <= 80),
    default_target_pct REAL CHECK (default_target_pct > 0 AND default_target_pct <= 80)
);

-- A channel keeps the name that it was first seen under, however it is renamed in Telegram.
CREATE TABLE channel_names (telegram_id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);

-- The Telegram channels that the feed reads, and how far it has read each. Their names are in channel_names.
CREATE TABLE subscriptions (
    telegram_id INTEGER PRIMARY KEY,
    access_hash INTEGER NOT NULL,  -- of no use without the session
    is_group    INTEGER NOT NULL,
    username    TEXT,
    pts         INTEGER NOT NULL,  -- Telegram's count of the channel's changes
    start_id    INTEGER NOT NULL,  -- the messages after this one are wanted
    read_id     INTEGER NOT NULL,  -- and those up to this one are in `posts`
    newest_id   INTEGER NOT NULL   -- as of pts. While read_id is lower, history is being read
);

CREATE TABLE posts (
    -- Users write these. No value is refused here: the tick validates.
    channel      TEXT,
    message_id   TEXT,
    text         TEXT,
    published_at TEXT,
    reply_to     TEXT,
    deleted      INTEGER,
    edited       INTEGER,  -- it may have been edited before it was first seen
    -- The job writes these.
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    reading      TEXT,
    error        TEXT,
    received_at  INTEGER DEFAULT (strftime('%s', 'now')),
    posted_at    REAL,     -- published_at as it was read, in Unix seconds
    signal_id    INTEGER,  -- the signal that it is, or follows
    import_mark  TEXT,     -- what `import` read, so that it knows the message again
    edited_at    REAL      -- as a file gave it, so that `import` knows which of two versions is the newer
);
CREATE INDEX posts_message ON posts (channel, message_id);
CREATE INDEX posts_unread ON posts (channel) WHERE reading IS NULL;
CREATE INDEX posts_time ON posts (channel, posted_at);
CREATE INDEX posts_unattached ON posts (channel, reply_to) WHERE reply_to IS NOT NULL AND signal_id IS NULL;

-- A channel's edit that came before its signal's first verdict, as a JSON object of the inbox's columns.
CREATE TABLE held_edits (id INTEGER PRIMARY KEY, columns TEXT NOT NULL);

-- What format 2 holds, carried over.
INSERT INTO signals (id, name, key, published_at, received_at)
SELECT id,
       replace(replace(channel, '%', '%25'), ':', '%3A') || ':'
           || CASE message_id WHEN CAST(message_id AS INTEGER) || '.0' THEN CAST(message_id AS INTEGER) ELSE message_id END,
       key, published_at, strftime('%s', decided_at)
FROM history WHERE seq IN (SELECT max(seq) FROM history GROUP BY key) ORDER BY seq;

INSERT OR REPLACE INTO signal_rows SELECT history.id, signal_id FROM history JOIN signals USING (key) ORDER BY seq;

INSERT INTO event_log
SELECT seq, decided_at, key, action, rule, seq FROM history WHERE late = 0 AND withdrawn_at IS NULL;
INSERT INTO sent_follows SELECT DISTINCT 'webhook', key FROM history WHERE posted AND action = 'follow';
INSERT INTO cursors (destination, seq) SELECT 'webhook', max(seq) FROM history WHERE posted GROUP BY posted;

ALTER TABLE history RENAME COLUMN posted TO entered;  -- it has been in `actionable`
ALTER TABLE history ADD COLUMN blocked TEXT;
ALTER TABLE history ADD COLUMN pair TEXT;
ALTER TABLE history ADD COLUMN current_stop REAL;
ALTER TABLE history ADD COLUMN safe_leverage INTEGER;
ALTER TABLE history ADD COLUMN exits TEXT;
ALTER TABLE history ADD COLUMN signal_id INTEGER;
ALTER TABLE history ADD COLUMN standing INTEGER NOT NULL DEFAULT 0;  -- an on-time follow with no withdrawal logged yet
ALTER TABLE history ADD COLUMN checked_at INTEGER NOT NULL DEFAULT 0;  -- up to when its price has been seen
ALTER TABLE history ADD COLUMN watched_at INTEGER NOT NULL DEFAULT 0;  -- when its price was last asked for
ALTER TABLE history ADD COLUMN scored INTEGER NOT NULL DEFAULT 0;  -- the verdict that the signal's result rests on

UPDATE history SET
    signal_id = (SELECT signal_id FROM signals WHERE signals.key = history.key),
    entered = late = 0 AND action = 'follow',
    standing = late = 0 AND action = 'follow' AND withdrawn_at IS NULL,
    scored = withdrawn_at IS NULL,
    current_stop = stoploss,
    pair = coalesce((
        SELECT substr(symbol, 1, length(symbol) - length(column1)) || '/' || column1
        FROM (VALUES ('USDT'), ('USDC'), ('FDUSD'), ('BUSD'), ('USD'), ('BTC'), ('ETH'), ('BNB'), ('EUR'), ('TRY'))
        WHERE symbol LIKE '%_' || column1 LIMIT 1), symbol),
    safe_leverage = (
        SELECT max(1, CAST(min(coalesce(leverage, 1), 0.8 / max(1e-9, side * (entry - stoploss) / entry) + 1e-9) AS INTEGER))
        FROM (SELECT CASE direction WHEN 'long' THEN 1 ELSE -1 END AS side,
                     coalesce(CASE direction WHEN 'long' THEN entry_to ELSE entry_from END,
                              json_extract(audit, '$.window.lastClose')) * 1.0 AS entry)),
    exits = json_array(json_object(
        'price', coalesce(json_extract(targets, '$[2]'), json_extract(targets, '$[1]'), json_extract(targets, '$[0]')),
        'share', 1.0, 'then_stop', NULL));

CREATE INDEX history_standing ON history (fresh_until) WHERE standing;
CREATE INDEX history_unannounced ON history (seq) WHERE standing AND withdrawn_at IS NOT NULL;
CREATE INDEX history_entered ON history (symbol, fresh_until) WHERE entered;

-- A trade keeps what the price did, so that another plan needs no candles. Older rows stand until they are replayed.
ALTER TABLE trades ADD COLUMN targets_hit INTEGER;
ALTER TABLE trades ADD COLUMN plan TEXT;    -- that the result rests on, in words
ALTER TABLE trades ADD COLUMN course TEXT;  -- JSON
ALTER TABLE trades ADD COLUMN is_over INTEGER NOT NULL DEFAULT 0;  -- under every plan
ALTER TABLE trades ADD COLUMN obeyed INTEGER NOT NULL DEFAULT 0;   -- how many follow-ups before next_minute it knew of
ALTER TABLE trades ADD COLUMN stall TEXT;   -- why the replay could not go on

UPDATE trades SET plan = 'all at target 3, stop never moved; 0.1% fee and 0.1% slippage on each side';
