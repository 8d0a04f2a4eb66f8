ALTER TABLE subscriptions ADD COLUMN admins TEXT;  -- a group's admins' user ids, with spaces between them
ALTER TABLE subscriptions ADD COLUMN admins_id INTEGER NOT NULL DEFAULT 0;  -- its newest message when they were fetched
ALTER TABLE subscriptions ADD COLUMN admins_due_at REAL NOT NULL DEFAULT 0;

-- Posts that Telegram would not give to the installed Telethon. They are asked for again once it speaks a later layer.
CREATE TABLE withheld_posts (
    telegram_id INTEGER NOT NULL,
    message_id  INTEGER NOT NULL,
    posted_at   REAL NOT NULL,
    layer       INTEGER NOT NULL,
    PRIMARY KEY (telegram_id, message_id)
) WITHOUT ROWID;
