-- What the phone has been told is down, and has not yet been told is back.
CREATE TABLE alarms (topic TEXT PRIMARY KEY, subject TEXT NOT NULL, since REAL NOT NULL);

-- When each destination was last sent something, so that every tick keeps to its rate limit.
ALTER TABLE cursors ADD COLUMN sent_at REAL NOT NULL DEFAULT 0;
