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
