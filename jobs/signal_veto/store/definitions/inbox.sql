-- What a write to the inbox does. Users' own sqlite3 runs this, and may be as old as 3.30 and lack JSON functions.
-- A statement's OR IGNORE or OR REPLACE reaches into the triggers that it fires, and OR REPLACE deletes rows without
-- firing any. So what must outlast a row is kept in `signals`. Users may add columns, so others' are named in full.
-- Rare cases are subroutines with a WHEN, since most statements cost a temporary table even if they change nothing.

-- Each row's name in its channel, in which 4998 and 4998.0 are one.
CREATE VIEW inbox_names AS
SELECT id, channel, message_id,
       CASE message_id WHEN CAST(message_id AS INTEGER) || '.0' THEN CAST(message_id AS INTEGER) || '' ELSE message_id END
           AS name
FROM (SELECT id, coalesce(nullif(trim(channel), ''), 'manual') AS channel, nullif(trim(message_id), '') AS message_id
      FROM inbox);

-- Rows whose name another row has, in another spelling.
CREATE VIEW inbox_twins AS
SELECT mine.id, other.message_id,
       (other.symbol, other.direction, other.targets, other.stoploss, other.entry_from, other.entry_to, other.leverage,
        other.published_at)
       IS (own.symbol, own.direction, own.targets, own.stoploss, own.entry_from, own.entry_to, own.leverage,
           coalesce(nullif(trim(own.published_at), ''), other.published_at)) AS is_alike
FROM inbox_names AS mine CROSS JOIN signals ON (signals.channel, signals.message_id) = (mine.channel, mine.name)
CROSS JOIN inbox AS other ON other.id = signals.id CROSS JOIN inbox AS own ON own.id = mine.id
WHERE other.id <> mine.id AND other.channel = mine.channel AND other.message_id <> mine.message_id;

CREATE VIEW inbox_values AS
SELECT id, replace(printf('%s|%s|%s|%s|%s|%s|%s|%s|', symbol, direction, targets, stoploss, entry_from, entry_to,
                          published_at, leverage), '.0|', '|') AS text
FROM inbox;

-- A subroutine: inserting an id here withdraws that row's verdict and has it judged again.
CREATE VIEW requeue (id) AS SELECT NULL WHERE 0;

CREATE TRIGGER requeue_row INSTEAD OF INSERT ON requeue
BEGIN
    UPDATE history SET withdrawn_at = strftime('%Y-%m-%dT%H:%M:%SZ', 'now') WHERE id = new.id AND withdrawn_at IS NULL;

    UPDATE inbox SET status = 'pending', audit = NULL, error = NULL, due_at = 0, batch_limit = NULL, attempts = 0,
                     queued_at = strftime('%s', 'now')
    WHERE id = new.id;
END;

-- A subroutine: the user has changed or removed a row, so its verdicts so far leave the results at once.
CREATE VIEW overrule (id) AS SELECT NULL WHERE 0;

CREATE TRIGGER overrule_row INSTEAD OF INSERT ON overrule WHEN EXISTS (SELECT 1 FROM history WHERE id = new.id)
BEGIN
    UPDATE history SET overruled = 1, scored = 0 WHERE id = new.id;
    UPDATE inbox SET edit_id = NULL WHERE id = new.id;
    INSERT INTO requeue VALUES (new.id);
END;

-- A subroutine: if a row's id or else its name is known, the row becomes that signal's one row.
CREATE VIEW attach_to_known_signal (id, channel, message_id, name) AS SELECT 0, 0, 0, 0 WHERE 0;

CREATE TRIGGER attach_row INSTEAD OF INSERT ON attach_to_known_signal
WHEN EXISTS (SELECT 1 FROM signal_rows WHERE id = new.id)
  OR EXISTS (SELECT 1 FROM signals WHERE channel = new.channel AND message_id = new.name)
BEGIN
    -- An old id under a new name is a new signal, if the old one lives on in another row.
    DELETE FROM signal_rows WHERE id = new.id AND EXISTS (
        SELECT 1 FROM signals CROSS JOIN inbox ON inbox.id = signals.id
        WHERE signals.signal_id = signal_rows.signal_id AND signals.id <> new.id
          AND signals.message_id || new.name IS NOT NULL AND (signals.channel, signals.message_id) <> (new.channel, new.name));

    INSERT INTO signal_rows SELECT new.id, signal_id FROM signals
    WHERE channel = new.channel AND message_id = new.name AND NOT EXISTS (SELECT 1 FROM signal_rows WHERE id = new.id)
    ORDER BY signal_id DESC LIMIT 1;

    -- A signal has one row, and a row that OR REPLACE removed has no verdict.
    DELETE FROM inbox WHERE id = (
        SELECT signals.id FROM signal_rows CROSS JOIN signals USING (signal_id)
        WHERE signal_rows.id = new.id AND signals.id <> new.id);
    INSERT INTO overrule
    SELECT signals.id FROM signal_rows CROSS JOIN signals USING (signal_id)
    WHERE signal_rows.id = new.id AND signals.id <> new.id
    UNION ALL
    SELECT id FROM signals
    WHERE channel = new.channel AND message_id = new.name AND NOT EXISTS (SELECT 1 FROM inbox WHERE inbox.id = signals.id);

    UPDATE signals SET message_id = NULL
    WHERE channel = new.channel AND message_id = new.name
      AND signal_id <> (SELECT signal_id FROM signal_rows WHERE id = new.id);

    UPDATE history SET channel = new.channel, message_id = new.message_id
    WHERE id = new.id AND (withdrawn_at IS NULL OR scored) AND (channel, message_id) IS NOT (new.channel, new.message_id);
END;

-- A subroutine: a row that is no known signal begins one.
CREATE VIEW begin_signal (id, now) AS SELECT 0, 0 WHERE 0;

CREATE TRIGGER begin_new_signal INSTEAD OF INSERT ON begin_signal
WHEN NOT EXISTS (SELECT 1 FROM signal_rows WHERE id = new.id)
BEGIN
    INSERT INTO signals (id, received_at) VALUES (new.id, new.now);
    INSERT INTO signal_rows VALUES (new.id, last_insert_rowid());
END;

-- A subroutine: finds the signal that a row is, and settles the row's name and time.
CREATE VIEW identify (id, channel, message_id, name, published_at, now) AS SELECT 0, 0, 0, 0, 0, 0 WHERE 0;

CREATE TRIGGER identify_row INSTEAD OF INSERT ON identify
BEGIN
    INSERT INTO attach_to_known_signal VALUES (new.id, new.channel, new.message_id, new.name);
    INSERT INTO begin_signal VALUES (new.id, new.now);

    -- A write that gives no time keeps the signal's: dated now, a stale signal would come back as a fresh one.
    UPDATE signals SET
        id = new.id,
        channel = CASE WHEN new.name IS NULL THEN channel ELSE new.channel END,
        message_id = coalesce(new.name, message_id),
        received_at = CASE WHEN trim(new.published_at) <> '' AND new.published_at IS NOT published_at THEN new.now
                           ELSE received_at END,
        published_at = CASE WHEN trim(new.published_at) <> '' THEN new.published_at
                            ELSE coalesce(published_at, strftime('%Y-%m-%dT%H:%M:%SZ', received_at, 'unixepoch')) END
    WHERE signal_id = (SELECT signal_id FROM signal_rows WHERE id = new.id);

    UPDATE inbox SET channel = new.channel, message_id = new.message_id
    WHERE id = new.id AND (channel, message_id) IS NOT (new.channel, new.message_id);

    UPDATE inbox SET (published_at, received_at, queue_time) = (
        SELECT published_at, received_at,
               CASE WHEN published_at + 0 > 1e11 THEN published_at / 1000
                    WHEN published_at + 0 > 1e9 THEN published_at + 0
                    ELSE coalesce(strftime('%s', published_at), strftime('%s', published_at || ':00'),
                                  strftime('%s', substr(published_at, -2, -99) || ':' || substr(published_at, -2)),
                                  strftime('%s', substr(published_at, 1, 19)), received_at) END
        FROM signal_rows CROSS JOIN signals USING (signal_id) WHERE signal_rows.id = new.id)
    WHERE id = new.id;
END;

-- A subroutine: of two rows that spell one name differently, one goes.
CREATE VIEW resolve_twins (id) AS SELECT NULL WHERE 0;

CREATE TRIGGER keep_one_twin INSTEAD OF INSERT ON resolve_twins WHEN EXISTS (SELECT 1 FROM inbox_twins WHERE id = new.id)
BEGIN
    -- Spelt as the other row is, this one replaces it. If it brings nothing new, or under OR IGNORE, this one goes.
    UPDATE OR REPLACE inbox SET message_id = (SELECT message_id FROM inbox_twins WHERE id = new.id)
    WHERE id = (SELECT id FROM inbox_twins WHERE id = new.id AND NOT is_alike);
    DELETE FROM inbox WHERE id = (SELECT id FROM inbox_twins WHERE id = new.id);
END;

CREATE TRIGGER inbox_inserted AFTER INSERT ON inbox
BEGIN
    INSERT INTO resolve_twins VALUES (new.id);
    INSERT INTO identify SELECT *, new.published_at, strftime('%s', 'now') FROM inbox_names WHERE id = new.id;
    INSERT INTO overrule VALUES (new.id);
    INSERT INTO requeue VALUES (new.id);
END;

CREATE TRIGGER inbox_named AFTER UPDATE OF channel, message_id, published_at ON inbox
WHEN (old.channel, old.message_id, old.published_at) IS NOT (new.channel, new.message_id, new.published_at)
BEGIN
    INSERT INTO identify SELECT *, new.published_at, strftime('%s', 'now') FROM inbox_names WHERE id = new.id;
END;

-- A channel's edit comes with a new edit_id, and leaves the signal's result as it is.
CREATE TRIGGER inbox_edited
AFTER UPDATE OF symbol, direction, targets, stoploss, entry_from, entry_to, published_at, leverage ON inbox
WHEN (old.symbol, old.direction, old.targets, old.stoploss, old.entry_from, old.entry_to, old.leverage)
     IS NOT (new.symbol, new.direction, new.targets, new.stoploss, new.entry_from, new.entry_to, new.leverage)
  OR (old.published_at <> new.published_at AND trim(old.published_at) <> '' AND trim(new.published_at) <> '')
BEGIN
    INSERT INTO overrule SELECT new.id WHERE new.edit_id IS old.edit_id;
    INSERT INTO requeue VALUES (new.id);
END;

-- These change no verdict, but they may be what a row was refused for.
CREATE TRIGGER inbox_mended AFTER UPDATE OF channel, message_id, note, published_at ON inbox
WHEN old.status IN ('processing', 'error') AND (old.channel, old.message_id, old.note, old.published_at)
                                               IS NOT (new.channel, new.message_id, new.note, new.published_at)
BEGIN
    INSERT INTO requeue VALUES (new.id);
END;

CREATE TRIGGER inbox_reset AFTER UPDATE OF status ON inbox
WHEN new.status = 'pending' AND old.status IN ('follow', 'skip', 'error')
BEGIN
    INSERT INTO requeue VALUES (new.id);
END;

-- Any other status would hide the row from the job, or contradict its verdict.
CREATE TRIGGER inbox_status_guard BEFORE UPDATE OF status ON inbox
WHEN new.status IS NOT old.status AND new.status IS NOT 'pending'
 AND NOT (old.status IS 'pending' AND new.status IS 'processing')
 AND NOT (old.status IS 'processing' AND coalesce(new.status, '') IN ('follow', 'skip', 'error'))
BEGIN
    SELECT RAISE(ABORT, 'status can only be set to pending; to withdraw a signal, run `signal-veto cancel` or delete the row');
END;

CREATE TRIGGER inbox_id_guard BEFORE UPDATE OF id ON inbox WHEN new.id IS NOT old.id
BEGIN
    SELECT RAISE(ABORT, 'id cannot be changed');
END;

CREATE TRIGGER inbox_deleted AFTER DELETE ON inbox
BEGIN
    INSERT INTO overrule VALUES (old.id);
END;
