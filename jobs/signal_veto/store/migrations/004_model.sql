ALTER TABLE posts ADD COLUMN model_reading TEXT;   -- JSON: the model's name, and its `call` or a `refusal`
ALTER TABLE posts ADD COLUMN model_asked_at REAL;  -- when it was last asked
ALTER TABLE posts ADD COLUMN wait_told_at REAL;    -- when the phone was told that the post awaits the model
CREATE INDEX posts_awaiting_by_time ON posts (posted_at) WHERE cause = 'awaits_model';
CREATE INDEX posts_awaiting_in_turn ON posts (model_asked_at, posted_at DESC) WHERE cause = 'awaits_model';
CREATE INDEX posts_read_by_model ON posts (text) WHERE model_reading IS NOT NULL;
