-- What an insert into `posts` does.

-- Names are tidied as in the inbox, and 4998.0 becomes 4998.
CREATE VIEW tidy_posts AS
SELECT id, coalesce(nullif(trim(channel), ''), 'manual') AS channel,
       CASE message_id WHEN CAST(message_id AS INTEGER) || '.0' THEN CAST(message_id AS INTEGER)
                       ELSE nullif(trim(message_id), '') END AS message_id,
       CASE reply_to WHEN CAST(reply_to AS INTEGER) || '.0' THEN CAST(reply_to AS INTEGER)
                     ELSE nullif(trim(reply_to), '') END AS reply_to
FROM posts;

-- `import` tidies its own, and knows which are new.
CREATE TRIGGER post_inserted AFTER INSERT ON posts WHEN new.import_mark IS NULL
BEGIN
    UPDATE posts SET (channel, message_id, reply_to) = (SELECT channel, message_id, reply_to FROM tidy_posts WHERE id = new.id),
                     deleted = lower(trim(coalesce(deleted, 0))) IN ('1', 'true'),
                     received_at = strftime('%s', 'now'), reading = NULL, error = NULL, cause = NULL, model_reading = NULL,
                     posted_at = NULL, signal_id = NULL
    WHERE id = new.id;

    -- The same version again is nothing. Nor does a source that repeats itself undo a correction that `add` has made.
    DELETE FROM posts WHERE id = new.id AND EXISTS (
        SELECT 1 FROM posts AS last WHERE last.deleted = posts.deleted AND (last.deleted OR last.text IS posts.text)
        AND last.id IN (
            SELECT max(id) FROM posts AS other
            WHERE channel = posts.channel AND message_id = posts.message_id AND id < new.id
            UNION ALL
            SELECT max(id) FROM posts AS other
            WHERE channel = posts.channel AND message_id = posts.message_id AND id < new.id
              AND new.given IS NULL AND (given IS NULL OR import_mark IS NOT NULL)));
END;

-- A changed text would never be read, and the change would be lost in silence.
CREATE TRIGGER post_guard BEFORE UPDATE OF text, published_at, deleted ON posts
WHEN old.reading IS NOT NULL AND (old.text, old.published_at, old.deleted) IS NOT (new.text, new.published_at, new.deleted)
BEGIN
    SELECT RAISE(ABORT, 'posts is append-only; to edit or delete a post, insert it again');
END;

-- Some replies depend on whether their signal's trade was over, which only the replay may know.
CREATE TRIGGER trade_replayed AFTER INSERT ON trades
BEGIN
    UPDATE posts SET reading = NULL
    WHERE signal_id = (SELECT signal_id FROM history WHERE seq = new.seq)
      AND (cause = 'awaits_replay' OR cause = 'other_levels' AND new.outcome <> 'open');
END;
