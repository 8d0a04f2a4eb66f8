CREATE VIEW outcomes AS
SELECT id, action, outcome,
       strftime('%Y-%m-%dT%H:%M:%SZ', entry_minute * 60, 'unixepoch') AS entry_at, entry_price,
       strftime('%Y-%m-%dT%H:%M:%SZ', exit_minute * 60, 'unixepoch') AS exit_at, exit_price,
       pnl_pct, liquidated, targets_hit, plan,
       pnl_pct / max(0.4, 100 * abs(entry_price - stoploss) / entry_price) AS pnl_r  -- as result_r in domain/trade.py
FROM trades JOIN history USING (seq)
WHERE scored;
