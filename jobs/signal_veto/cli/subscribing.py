"""The work behind `subscribe`."""

import time

from signal_veto.cli.output import progress_bar, say
from signal_veto.domain.outage import Outage
from signal_veto.errors import Failure
from signal_veto.home import Home
from signal_veto.settings import Settings
from signal_veto.stages.following import Follower
from signal_veto.store import channels, life, subscriptions
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database, transaction
from signal_veto.store.holds import StoredHolds
from signal_veto.store.subscriptions import SERVICE, Subscription
from signal_veto.telegram import chats
from signal_veto.telegram.connection import Connection
from signal_veto.telegram.reading import ChannelReader

PATIENCE_SECONDS = 60  # a longer flood wait is left to the ticks


def add_subscription(
    db: Database, connection: Connection, typed: str, name: str | None, days: float, trade: bool
) -> Subscription:
    """Subscribing again keeps the feed's place, so nothing is lost; more days take it further back."""
    chat = chats.find(connection, typed)
    reader = ChannelReader(connection, chat.telegram_id, chat.access_hash, chat.is_group)
    pts, newest_id = reader.position()
    start_id = min(newest_id, reader.last_id_before(time.time() - days * 86400)) if days else newest_id
    read_id = start_id
    if earlier := subscriptions.with_id(db, chat.telegram_id):
        read_id = min(start_id, earlier.read_id) if start_id < earlier.start_id and days else earlier.read_id
        pts, newest_id, start_id = earlier.pts, earlier.newest_id, min(read_id, earlier.start_id)
    with transaction(db):
        name = channels.name_for(db, chat.telegram_id, name or chat.title)
        added = Subscription(
            name, chat.telegram_id, chat.access_hash, chat.is_group, chat.username, pts, start_id, read_id, newest_id
        )
        if trade or not subscriptions.has_a_mode(db, name):
            channels.save(db, Channels(db)[name]._replace(trade=trade))
            life.announce(db)
        subscriptions.save(db, added)
        subscriptions.lift_hold(db, added.service)
        subscriptions.lift_hold(db, SERVICE)
    return added


def read_history(db: Database, home: Home, settings: Settings, connection: Connection, added: Subscription) -> int:
    """Return how many posts it has. The other channels are read meanwhile, since no tick can read them."""

    def on_trouble(service: str, reason: str) -> None:
        if service == added.service:
            raise Failure(reason)
        say(reason, "yellow")

    left = added.unread_history
    follower = Follower(db, home, settings, connection, on_trouble)
    with progress_bar("Reading history", left) as advance:
        while left:
            try:
                follower.step()
                follower.wait()
            except Outage as outage:
                StoredHolds(db).place(SERVICE, outage)
                if not 0 < outage.ban_seconds <= PATIENCE_SECONDS:
                    raise Failure(f"{outage}. What was read is kept, and later ticks read the rest") from None
                say(f"{outage}.", "yellow")
                time.sleep(outage.ban_seconds)
            now_left = (subscriptions.with_id(db, added.telegram_id) or added).unread_history
            advance(left - now_left)
            left = now_left
    return len(subscriptions.standing_ids(db, added.name, added.start_id, added.newest_id))
