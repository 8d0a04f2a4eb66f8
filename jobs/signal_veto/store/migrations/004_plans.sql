-- A trade keeps what the price did, so that another plan needs no candles. Older rows stand until they are replayed.
ALTER TABLE trades ADD COLUMN targets_hit INTEGER;
ALTER TABLE trades ADD COLUMN plan TEXT;    -- that the result rests on, in words
ALTER TABLE trades ADD COLUMN course TEXT;  -- JSON
ALTER TABLE trades ADD COLUMN is_over INTEGER NOT NULL DEFAULT 0;  -- under every plan
ALTER TABLE trades ADD COLUMN obeyed INTEGER NOT NULL DEFAULT 0;   -- how many follow-ups before next_minute it knew of
ALTER TABLE trades ADD COLUMN stall TEXT;   -- why the replay could not go on

UPDATE trades SET plan = 'all at target 3, stop never moved; 0.1% fee and 0.1% slippage on each side';
