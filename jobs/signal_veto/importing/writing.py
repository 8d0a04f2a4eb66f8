"""Writing a post that the user hands over, and having it take effect at once. Call inside a transaction."""

from collections.abc import Mapping

from signal_veto.posts.readings import Reading
from signal_veto.stages.post_effects import Effect, PostEffects
from signal_veto.store import posts
from signal_veto.store.database import Database
from signal_veto.store.posts import NewPost, Version


def write_post(
    db: Database, effects: PostEffects, post: NewPost, reading: Reading, overrides: Mapping[str, object]
) -> Effect | None:
    """None if it is there already, and has had its effect."""
    if stored := posts.add(db, post):
        return effects.apply(stored, reading, overrides)
    return look_again(db, effects, posts.versions(db, post.channel, post.message_id)[-1], post, reading, overrides)


def look_again(
    db: Database, effects: PostEffects, last: Version, post: NewPost, reading: Reading, overrides: Mapping[str, object]
) -> Effect | None:
    """A post that came to nothing may do better now, and one whose row the user has deleted is added again."""
    if last.reading == "other" and (last.signal_id or not reading):
        return Effect("other")
    if last.reading in ("cancel", "close", "move_stop") or (
        last.reading in ("signal", "edit") and posts.signal_by_id(db, last.signal_id or 0).row_id
    ):
        return None
    stored = posts.get(db, last.id)
    return stored and effects.apply(stored._replace(published_at=post.published_at), reading, overrides)
