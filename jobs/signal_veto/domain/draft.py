"""An inbox row, read as a draft and then settled against the market price."""

import re
import shlex
import unicodedata
from collections.abc import Callable, Mapping
from functools import cached_property
from operator import itemgetter
from typing import Annotated, Any

from pydantic import BaseModel, PlainValidator, ValidationError, ValidationInfo, field_validator

from signal_veto.domain.channel import Channel
from signal_veto.domain.prices import Readings, are_near, pick, read_price, read_targets
from signal_veto.domain.signal import MAX_NOTE_LENGTH, BadSignal, Direction, Signal, read_direction, read_leverage
from signal_veto.domain.symbols import read_symbol
from signal_veto.domain.text import plain
from signal_veto.domain.times import Moment, check_against_clock, read_time

MAX_FIELD_LENGTH = 2000
MAX_NAME_LENGTH = 200

_INVISIBLE = re.compile("[\ufeff\u200b-\u200f\u2060\ufe0f]")
_NO_CHANNEL = Channel("manual")


def _column(read: Callable[[Any], object], example: str | None = None, limit: int = MAX_FIELD_LENGTH) -> Any:
    """Validate a column with `read`. It is required if there is an example to offer."""

    def validate(value: object) -> object:
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        if isinstance(value, str):
            if len(value) > limit:
                raise ValueError(f"it is longer than {limit:,} characters; shorten it")
            if not value.isascii():
                value.encode()  # half a character cannot be stored
                value = unicodedata.normalize("NFKC", _INVISIBLE.sub("", value))
            value = value.strip() or None
        if value is not None:
            return read(value)
        if example:
            raise ValueError(f"it is empty; write {example}")
        return None

    return PlainValidator(validate)


class Draft(BaseModel):
    """An inbox row that could be read, though a price may have two readings, or await its channel's default."""

    received_at: float
    symbol: Annotated[str, _column(read_symbol, "a pair such as BTCUSDT")]
    direction: Annotated[Direction, _column(read_direction, "long or short")]
    targets: Annotated[tuple[Readings, ...] | None, _column(read_targets)]
    stoploss: Annotated[Readings | None, _column(read_price)]
    entry_from: Annotated[Readings | None, _column(read_price)]
    entry_to: Annotated[Readings | None, _column(read_price)]
    published_at: Annotated[Moment, _column(read_time, "a time such as 2026-01-13T11:30:03Z")]
    leverage: Annotated[str | None, _column(str)]
    channel: Annotated[str | None, _column(str, limit=MAX_NAME_LENGTH)]
    message_id: Annotated[str | None, _column(str, limit=MAX_NAME_LENGTH)]
    note: Annotated[str | None, _column(str, limit=MAX_NOTE_LENGTH)]

    @classmethod
    def read(cls, row: Mapping[str, object], channel: Channel = _NO_CHANNEL) -> "Draft":
        try:
            draft = cls.model_validate(row, context=channel)
        except ValidationError as error:
            causes = [
                ": ".join([*map(str, found["loc"]), found["msg"].removeprefix("Value error, ")])
                for found in error.errors()
            ]
            raise BadSignal(". ".join(causes)) from None
        _ = draft.unambiguous  # refuses now, without candles, a stop that no market price could put right
        return draft

    @field_validator("targets", "stoploss")
    @classmethod
    def _given_or_default(cls, value: object, info: ValidationInfo[Channel]) -> object:
        if value is None:
            if info.field_name == "targets" and not info.context.default_target_pct:
                raise ValueError(
                    f"it is empty; write a list such as [92600, 93000], or {admit(info.context, 'target')}"
                )
            if info.field_name == "stoploss" and not info.context.default_stop_pct:
                raise ValueError(f"it is empty; write a price such as 90700, or {admit(info.context, 'stop')}")
        return value

    @field_validator("published_at")
    @classmethod
    def _fits_the_clock(cls, moment: Moment, info: ValidationInfo) -> Moment:
        check_against_clock(moment, info.data["received_at"])
        return moment

    @cached_property
    def unambiguous(self) -> Signal | None:
        """The signal, if it is whole and every price has just one reading."""
        if not (self.stoploss and self.targets):
            return None
        prices = [self.stoploss, *self.targets, *filter(None, (self.entry_from, self.entry_to))]
        return self._signal(itemgetter(0)) if max(map(len, prices)) == 1 else None

    def settle(self, last_close: float, channel: Channel = _NO_CHANNEL) -> Signal:
        """The signal, with each price read the way that fits the market, and the channel's defaults filled in."""
        if (signal := self.unambiguous) and are_near(signal.prices, last_close):
            return signal
        return self._signal(lambda readings: pick(readings, last_close), last_close, channel)

    def _signal(
        self, choose: Callable[[Readings], tuple[float, ...]], last_close: float = 0, channel: Channel = _NO_CHANNEL
    ) -> Signal:
        def chosen(column: str, *cells: Readings | None) -> list[float]:
            try:
                return [price for readings in cells if readings for price in choose(readings)]
            except ValueError as error:
                raise BadSignal(f"{column}: {error}") from None

        def default(percent: float | None, towards: int) -> list[float]:
            entry = (max if side > 0 else min)(zone, default=last_close)
            return [float(f"{entry * (1 + towards * (percent or 0) / 100):.8g}")]

        side = 1 if self.direction == "long" else -1
        stops, targets = chosen("stoploss", self.stoploss), chosen("targets", *self.targets or ())
        zone = chosen("entry_from", self.entry_from) + chosen("entry_to", self.entry_to)
        signal = Signal(
            symbol=self.symbol,
            direction=self.direction,
            targets=sorted(set(targets or default(channel.default_target_pct, side)), reverse=side < 0),
            stoploss=(stops or default(channel.default_stop_pct, -side))[0],
            entry_from=min(zone, default=None),
            entry_to=max(zone, default=None),
            leverage=read_leverage(self.leverage) if self.leverage else None,
            published_at=self.published_at.seconds,
        )
        _check_stop(signal)
        return signal


def admit(channel: Channel, *missing: str) -> str:
    """How to admit a channel's signals that give no stop or no target."""
    options = " ".join(f"--default-{level}-pct 3" for level in missing)
    return f"set a default for the channel, such as: signal-veto channel {shlex.quote(channel.name)} {options}"


def _check_stop(signal: Signal) -> None:
    for name, price in (("target", signal.targets[0]), ("entry", signal.worst_entry)):
        if price is not None and signal.side * (price - signal.stoploss) <= 0:
            losing_side = "below" if signal.direction == "long" else "above"
            raise BadSignal(
                f"stoploss: a {signal.direction.upper()}'s stop must be {losing_side} its {name}, {plain(price)}, "
                f"but it is {plain(signal.stoploss)}; correct the stop, the {name} or the direction"
            )
