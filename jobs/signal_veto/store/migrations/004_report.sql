-- The tick replays on-time signals.
CREATE INDEX history_on_time ON history (fresh_until) WHERE late = 0;

-- A replay now keeps the last price, at which an open trade is valued. Those that lack it start again.
UPDATE trades SET course = NULL WHERE NOT is_over;

-- This now lists the orders that a replay obeyed, instead of counting them. One that had any starts again.
UPDATE trades SET obeyed = '';
