"""What a post can turn out to be. None is anything else: a result, an advert or chat."""

from typing import NamedTuple

from signal_veto.domain.follow_ups import FollowUpAction


class Call(NamedTuple):
    """A signal, with its prices as typed, since the market may have to pick between two readings of one."""

    symbol: str
    direction: str
    entry_from: str | None
    entry_to: str | None
    targets: tuple[str, ...]  # empty, or the stop None, if the post gives none: a channel's default may fill it
    stoploss: str | None
    leverage: float | None
    ticked: bool = False  # it also tells what became of it, so it is a repost or was edited afterwards


class Instruction(NamedTuple):
    """What to do about an earlier signal."""

    action: FollowUpAction
    symbol: str | None = None  # if the post names just one coin
    stop: str | None = None  # as in FollowUp


class Refusal(NamedTuple):
    """It looks like a signal, but cannot be read for certain."""

    cause: str


Reading = Call | Instruction | Refusal | None
