"""Feeding: copy what subscribed Telegram channels post into `posts`."""

from signal_veto.stages.stage import Stage
from signal_veto.store.database import Database


class Feed(Stage):
    name = "feed"

    def is_due(self, db: Database, now: float) -> bool:
        return False

    def run(self, db: Database) -> None:
        raise NotImplementedError
