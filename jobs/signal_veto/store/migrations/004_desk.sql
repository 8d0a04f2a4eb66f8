-- The folders of the bots that `signal-veto freqtrade` has set up for this home.
CREATE TABLE bots (folder TEXT PRIMARY KEY NOT NULL);

-- Each time that a backup took this database's place. What happened between the backup and then is not known here.
CREATE TABLE restores (
    at       INTEGER NOT NULL,
    last_seq INTEGER NOT NULL  -- the highest that bots may have seen before it
);
