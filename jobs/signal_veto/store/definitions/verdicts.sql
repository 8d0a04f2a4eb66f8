-- Verdicts and events as users read them, and what a new verdict sets off.

-- A follow is checked while its price, and its channel if that is subscribed to, have been seen within five minutes.
CREATE VIEW checked_verdicts AS
SELECT *, abs(strftime('%s', 'now') - checked_at) <= 300 AND NOT EXISTS (
              SELECT 1 FROM channel_names JOIN subscriptions USING (telegram_id)
              WHERE name = history.channel AND abs(strftime('%s', 'now') - read_at) > 300) AS is_checked
FROM history;

-- Withdrawn verdicts too, and the job's own columns. A follow counts as unchecked until its event has been logged.
CREATE VIEW all_verdicts AS
SELECT seq, key, revision, id, channel, message_id, published_at, symbol, direction, entry_from, entry_to,
       targets, stoploss, leverage, action, rule, avg_range_pct, momentum_24h_pct, sure_level, confidence,
       description, warnings, author, review, late, decided_at,
       CASE WHEN blocked IS NULL AND action = 'follow' AND NOT late AND withdrawn_at IS NULL
                 AND fresh_until > strftime('%Y-%m-%dT%H:%M:%SZ', 'now')
                 AND NOT (is_checked AND seq IS (
                     SELECT CASE action WHEN 'follow' THEN verdict END FROM event_log
                     WHERE key = judged.key AND action IN ('follow', 'withdraw') ORDER BY seq DESC LIMIT 1))
            THEN 'unchecked' ELSE blocked END AS blocked,
       pair, current_stop, safe_leverage, exits,
       coalesce((SELECT risk FROM channels WHERE name = judged.channel), 1.0) AS risk,
       signal_id, fresh_until, withdrawn_at, checked_at, is_checked, scored, audit
FROM checked_verdicts AS judged;

CREATE VIEW verdicts AS
SELECT seq, key, revision, id, channel, message_id, published_at, symbol, direction, entry_from, entry_to,
       targets, stoploss, leverage, action, rule, avg_range_pct, momentum_24h_pct, sure_level, confidence,
       description, warnings, author, review, late, decided_at, blocked, pair, current_stop, safe_leverage, exits, risk
FROM all_verdicts
WHERE withdrawn_at IS NULL;

CREATE VIEW actionable AS
SELECT * FROM verdicts
WHERE blocked IS NULL AND seq IN (
    SELECT seq FROM history INDEXED BY history_actionable
    WHERE late = 0 AND action = 'follow' AND fresh_until > strftime('%Y-%m-%dT%H:%M:%SZ', 'now')
);

CREATE VIEW events AS
SELECT seq, at, key, action, reason, stop FROM event_log WHERE verdict IS NOT NULL;

CREATE TRIGGER verdict_reached AFTER INSERT ON history
BEGIN
    UPDATE inbox SET status = new.action, audit = new.audit, error = NULL, signal_key = new.key WHERE id = new.id;
    UPDATE signals SET key = new.key, judged_as = (SELECT text FROM inbox_values WHERE id = new.id)
    WHERE signal_id = new.signal_id;
    INSERT INTO unwritten_dumps (seq) VALUES (new.seq);
END;

CREATE TRIGGER verdict_audited AFTER UPDATE OF audit ON history WHEN new.withdrawn_at IS NULL
BEGIN
    UPDATE inbox SET audit = new.audit WHERE id = new.id;
END;

-- Users' SQL withdraws a verdict at once, and the next tick tells the bots.
CREATE TRIGGER follow_withdrawn AFTER UPDATE OF withdrawn_at ON history WHEN new.action = 'follow' AND NOT new.late
BEGIN
    INSERT INTO unsettled VALUES (new.signal_id);
END;
