"""Reading: turn raw posts into inbox rows, edits, cancels, closes and stop moves."""

from importlib import import_module

from signal_veto.stages.stage import Stage
from signal_veto.store import events, posts
from signal_veto.store.database import Database, transaction

BATCH_SIZE = 100


class Read(Stage):
    name = "read"
    is_urgent = True
    _last_channel = ""

    def is_due(self, db: Database, now: float) -> bool:
        return posts.has_unread(db)

    def warm_up(self, db: Database) -> None:
        import_module("signal_veto.stages.post_effects")

    def run(self, db: Database) -> None:
        from signal_veto.stages.post_effects import PostEffects, reading_of, time_of

        # The texts are read before the write lock is taken, which leaves it free between batches.
        batch = [(post, reading_of(post)) for post in posts.next_unread(db, self._last_channel, BATCH_SIZE)]
        refused = []
        with transaction(db):
            effects = PostEffects(db, self.tick.settings.fresh_minutes)
            for post, reading in batch:
                self._last_channel = post.channel
                if posts.is_unread(db, post):
                    effect = effects.apply(post, reading)
                    at, _ = time_of(post.published_at, post.received_at)
                    if effect.reading == "refused" and effects.is_fresh(at):
                        subject = f"post {post.message_id or post.id} of {post.channel}"
                        events.log_notice(db, subject, "refused", str(effect.error))
                        refused.append((post.id, str(effect.error)))
        self.tick.journal.refusals("post", refused)
