-- Verdicts and events as users read them, and what a new verdict sets off.

-- Withdrawn verdicts too, and the job's own columns.
CREATE VIEW all_verdicts AS
SELECT seq, key, revision, id, channel, message_id, published_at, symbol, direction, entry_from, entry_to,
       targets, stoploss, leverage, action, rule, avg_range_pct, momentum_24h_pct, sure_level, confidence,
       description, warnings, author, review, late, decided_at,
       CASE WHEN standing AND withdrawn_at IS NULL AND fresh_until > strftime('%Y-%m-%dT%H:%M:%SZ', 'now')
                 AND checked_at < strftime('%s', 'now') - 300 THEN 'unchecked' ELSE blocked END AS blocked,
       pair, current_stop, safe_leverage, exits,
       coalesce((SELECT risk FROM channels WHERE name = history.channel), 1.0) AS risk,
       signal_id, fresh_until, withdrawn_at, checked_at, scored, audit
FROM history;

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
