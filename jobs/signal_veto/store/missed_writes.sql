-- Does what the triggers would have done for writes that were made without them.

INSERT INTO identify
SELECT inbox_names.*, inbox.published_at, coalesce(inbox.received_at, strftime('%s', 'now'))
FROM inbox_names JOIN inbox USING (id) ORDER BY id;

UPDATE signals SET judged_as = (SELECT text FROM inbox_values WHERE id = signals.id) WHERE judged_as IS NULL AND key IS NOT NULL;

INSERT INTO overrule
SELECT history.id FROM history JOIN signals USING (signal_id) LEFT JOIN inbox_values ON inbox_values.id = history.id
WHERE history.withdrawn_at IS NULL AND inbox_values.text IS NOT signals.judged_as;

INSERT INTO requeue
SELECT id FROM inbox WHERE due_at IS NULL
UNION
SELECT id FROM history JOIN inbox USING (id) WHERE history.withdrawn_at IS NULL AND inbox.status IS NOT history.action;

UPDATE posts SET (channel, message_id, reply_to) = (SELECT channel, message_id, reply_to FROM tidy_posts WHERE id = posts.id)
WHERE reading IS NULL;
