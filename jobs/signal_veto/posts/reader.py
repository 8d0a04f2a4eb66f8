"""Reading a post, by keywords and the order of its prices. What is not certain is refused."""

import re
from typing import Any

from signal_veto.domain.prices import price_readings
from signal_veto.domain.signal import MAX_NOTE_LENGTH, BadSignal
from signal_veto.domain.text import clip
from signal_veto.posts.coins import symbols_of
from signal_veto.posts.fields import Field
from signal_veto.posts.instructions import instruction_in
from signal_veto.posts.kinds import Kind, kinds_of, unknown_words
from signal_veto.posts.layout import Layout, layout_of
from signal_veto.posts.levels import Levels, Prices, is_near, read_levels, written_out
from signal_veto.posts.leverage import leverage_figures, top_leverage
from signal_veto.posts.readings import Call, Reading, Refusal
from signal_veto.posts.tokens import cleaned, lines_of, shape_of


def read(text: str, is_reply: bool = False) -> Reading:
    """What the post is. `is_reply` lets a terse follow-up be read without a coin. Never raises."""
    if len(text) > MAX_NOTE_LENGTH or len(text := cleaned(text)) > MAX_NOTE_LENGTH:
        return Refusal(f"the post is longer than {MAX_NOTE_LENGTH:,} characters")
    layout = layout_of(shape_of(text))
    if layout.is_whole or layout.is_partial:
        symbols = symbols_of(layout.coins, text)
        if layout.afterthoughts and (order := instruction_in(layout.afterthoughts, text, is_reply=True)):
            if len(symbols) != 1:
                return order
            if order.symbol in (None, symbols[0]):  # else it ends one trade, and goes on to call another
                return order._replace(symbol=symbols[0])
        if _stands_alone(layout, symbols, is_reply):
            try:
                return _call(layout, symbols, text)
            except BadSignal as cause:
                return Refusal(str(cause))
    if (
        layout.lacks_only_a_side
        and (layout.has_entry_label or not is_reply)
        and len(symbols_of(layout.coins, text)) == 1
    ):
        return Refusal("it states neither a direction nor an entry")
    return instruction_in(layout.lines, text, is_reply) or _unknown_labels(layout, text)


def leverage_of(text: str) -> float | None:
    text = cleaned(text[:MAX_NOTE_LENGTH])
    return top_leverage(leverage_figures(lines_of(shape_of(text))), text)


def _stands_alone(layout: Layout, symbols: list[str], is_reply: bool) -> bool:
    """A call that lacks a level may be a result notice, or a reply that adds to its signal."""
    if layout.is_whole:
        return bool(symbols or layout.states_an_entry or not is_reply)
    if layout.ticked or layout.is_update:
        return False
    if is_reply:
        return bool(symbols) and layout.states_an_entry and bool(layout.direction or len(layout.lines) > 1)
    return bool(symbols or (layout.entry and layout.stop))


def _call(layout: Layout, symbols: list[str], text: str) -> Call:
    if len(symbols) != 1:
        raise BadSignal(f"it names several coins: {clip(', '.join(symbols), 80)}" if symbols else "it names no coin")
    if layout.is_update:
        raise BadSignal("it is headed as an update, so it may repeat an earlier signal")
    if layout.fault:
        cause, token = layout.fault
        raise BadSignal(cause.format(clip(text[token.span], 40)))
    entry, stop = _prices(layout.entry, text), _prices(layout.stop, text)
    levels = read_levels(entry, _targets(layout, text), stop, layout.direction)
    if layout.strays:
        _check_strays(layout, levels, text)
    low, high = levels.entry or (None, None)
    leverage = top_leverage(layout.leverage, text)
    return Call(symbols[0], levels.direction, low, high, levels.targets, levels.stop, leverage, layout.ticked)


def _prices(fields: list[Field], text: str) -> Prices:
    prices: list[str] = []
    for field in fields:
        typed = [text[token.span] for token in field.numbers]
        if len(typed) == 1:
            prices.append(written_out(typed[0]))
            continue
        in_thousands = next((number for number in typed if re.search("[kKк]", number)), "")
        for index, token in enumerate(field.numbers):
            is_joined = index and field.label is not Kind.TARGET and "-" in text[token.start - 2 : token.start]
            prices.append(written_out(typed[index], prices[-1] if is_joined else "", in_thousands))
    return tuple(prices)


def _targets(layout: Layout, text: str) -> Prices:
    if layout.targets and (first := layout.targets[0].index) and int(text[first.span]) > 1:
        raise BadSignal(f"its targets begin at number {text[first.span]}, so it may be a result notice")
    targets = _prices(layout.targets, text)
    if not layout.shares:
        return targets
    if sum(int(text[token.span]) for token in layout.shares) in (99, 100):
        return targets[: -len(layout.shares)]
    if layout.targets[0].index:
        raise BadSignal(f"it is not clear whether {'/'.join(targets[-len(layout.shares) :])} are targets or shares")
    return targets


def _check_strays(layout: Layout, levels: Levels, text: str) -> None:
    """A number that no label accounts for may be a target or an entry, so leaving it out could misread."""
    placed = [*levels.entry, *levels.targets, *filter(None, [levels.stop])]
    values = {value for price in placed for value in price_readings(price)}
    edges = [price_readings(edge) for edge in levels.entry]
    zones = list(zip(*edges, strict=False))
    for token, reach, in_prose in layout.strays:
        if in_prose and levels.entry:
            continue
        typed = text[token.span]
        for number in re.findall(r"\d[\d., ]*[kк]?\d*", re.sub("(?i)[xх]", "0", typed)):
            number = written_out(number.strip())
            is_known = any(v in values or any(low <= v <= high for low, high in zones) for v in price_readings(number))
            if not is_known and any(
                is_near(part, price, reach) for part in {number, *number.split()} for price in placed
            ):
                raise BadSignal(f"it is not clear what the price {clip(typed, 40)} is")


def _unknown_labels(layout: Layout, text: str) -> Refusal | None:
    """Three short lines of prices that lie close together, under a coin, may be a signal in another language."""
    lines = [line for line in layout.lines if Kind.COLON in kinds_of(line[1:4]) and Kind.NUMBER in kinds_of(line[2:6])]
    prices = [text[line[kinds_of(line).index(Kind.NUMBER)].span] for line in lines]
    unread = [price for price, line in zip(prices, lines, strict=True) if 0 < unknown_words(line) < 3]
    if len(prices) < 3 or len(unread) < 2 or len(layout.lines) > 15 or layout.ticked:
        return None
    if not all(is_near(price, prices[0], 1.5) for price in prices):
        return None
    if len(symbols_of(layout.coins, text)) != 1:
        return None
    return Refusal(f"it is not clear what the price {clip(unread[0], 40)} is: its label is not a known word")


class NotASignal(Exception):
    """A result notice, an advert or chat."""


def read_post(text: str) -> dict[str, Any]:
    """The inbox columns of the post's signal, with its prices as typed. Raises NotASignal or BadSignal."""
    call = read(text)
    if isinstance(call, Refusal):
        raise BadSignal(call.cause)
    if not isinstance(call, Call) or call.ticked:
        raise NotASignal
    if not (call.stoploss and call.targets):
        raise BadSignal(f"it gives no {'target' if call.stoploss else 'stop'} price")
    row = call._asdict() | {"targets": list(call.targets)}
    del row["ticked"]
    return row
