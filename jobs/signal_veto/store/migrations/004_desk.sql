-- The folders of the bots that `signal-veto freqtrade` has set up for this home.
CREATE TABLE bots (
    folder  TEXT PRIMARY KEY NOT NULL,
    read_to INTEGER NOT NULL DEFAULT 0  -- how many bytes of its notes are in bot_notes
);

-- What the bots have done. Each note is told as it is added, and so only once.
CREATE TABLE bot_notes (id TEXT PRIMARY KEY NOT NULL, key TEXT NOT NULL, note TEXT NOT NULL);  -- the note is JSON
CREATE INDEX bot_notes_key ON bot_notes (key);

-- Each time that a backup took this database's place. What happened between the backup and then is not known here.
CREATE TABLE restores (
    at       INTEGER NOT NULL,
    last_seq INTEGER NOT NULL  -- the highest that bots may have seen before it
);
