"""Reading a post, by keywords and the order of its prices. What is not certain is refused."""

import re

from signal_veto.domain.prices import price_readings
from signal_veto.domain.signal import MAX_NOTE_LENGTH, BadSignal
from signal_veto.domain.text import clip
from signal_veto.posts.coins import symbols_of
from signal_veto.posts.doubts import Doubt, stray_price, unknown_labels
from signal_veto.posts.fields import Field
from signal_veto.posts.instructions import instruction_in
from signal_veto.posts.kinds import Kind
from signal_veto.posts.levels import Prices, is_near, read_levels, written_out
from signal_veto.posts.leverage import leverage_figures, top_leverage
from signal_veto.posts.outline import Outline, outline_of
from signal_veto.posts.readings import Call, Instruction, Reading, Refusal
from signal_veto.posts.tokens import TICKS, cleaned, lines_of, shape_of

_IN_THOUSANDS = re.compile("[kKк]")
_TICKS = re.compile(TICKS)


def read(text: str, is_reply: bool = False) -> Reading:
    """What the post is. `is_reply` lets a terse follow-up be read without a coin. Never raises."""
    if len(text) > MAX_NOTE_LENGTH or len(text := cleaned(text)) > MAX_NOTE_LENGTH:
        return Refusal(f"the post is longer than {MAX_NOTE_LENGTH:,} characters")
    post = outline_of(shape_of(text))
    if post.is_whole or post.is_partial:
        symbols = symbols_of(post.coins, text)
        if post.afterthoughts and (order := _taken_back(post, symbols, text)):
            return order
        if _stands_alone(post, symbols, is_reply):
            try:
                return _call(post, symbols, text)
            except BadSignal as cause:
                return Refusal(str(cause))
    reading = _nearly_a_call(post, text, is_reply) or instruction_in(post.lines, text, is_reply)
    return reading or (None if is_reply else _ticked_without_a_stop(post, text))


def leverage_of(text: str) -> float | None:
    text = cleaned(text[:MAX_NOTE_LENGTH])
    return top_leverage(leverage_figures(lines_of(shape_of(text))), text)


def _taken_back(post: Outline, symbols: list[str], text: str) -> Instruction | None:
    """An order that repeats its signal. One about another coin leaves the call standing."""
    order = instruction_in(post.afterthoughts, text, is_reply=True)
    if not order or len(symbols) != 1:
        return order
    return order._replace(symbol=symbols[0]) if order.symbol in (None, symbols[0]) else None


def _stands_alone(post: Outline, symbols: list[str], is_reply: bool) -> bool:
    """A call that lacks a level may be a result notice, or a reply that adds to its signal."""
    if post.is_whole:
        return bool(symbols or post.states_an_entry or not is_reply)
    if post.ticked or post.is_update:
        return False
    if is_reply:
        return bool(symbols) and post.states_an_entry and bool(post.direction or len(post.lines) > 1)
    return bool(symbols or (post.entry and post.stop))


def _nearly_a_call(post: Outline, text: str, is_reply: bool) -> Refusal | None:
    doubt = unknown_labels(post, text)
    is_listed = post.is_listed and (post.has_entry_label or not is_reply) and not post.afterthoughts
    if not (doubt or is_listed) or post.ticked or len(symbols_of(post.coins, text)) != 1:
        return None
    return _refusal(doubt, text) if doubt else Refusal("it states neither a direction nor an entry")


def _ticked_without_a_stop(post: Outline, text: str) -> Call | None:
    """A notice has no stop either, so only a post that would be a new call but for its ticks may be the original."""
    if not (post.targets and post.states_an_entry and _TICKS.search(text)):
        return None
    call = read(_TICKS.sub(" ", text))
    return call._replace(ticked=True) if isinstance(call, Call) and not call.ticked else None


def _refusal(doubt: Doubt, text: str) -> Refusal:
    return Refusal(doubt.cause.format(clip(text[doubt.token.span], 40)))


def _call(post: Outline, symbols: list[str], text: str) -> Call | Refusal:
    """Its prices raise BadSignal."""
    if len(symbols) != 1:
        return Refusal(f"it names several coins: {clip(', '.join(symbols), 80)}" if symbols else "it names no coin")
    if post.is_update:
        return Refusal("it is headed as an update, so it may repeat an earlier signal")
    if post.doubt:
        return _refusal(post.doubt, text)
    levels = read_levels(_prices(post.entry, text), _targets(post, text), _prices(post.stop, text), post.direction)
    if post.strays and (doubt := stray_price(post, levels, text)):
        return _refusal(doubt, text)
    low, high = levels.entry or (None, None)
    leverage = top_leverage(post.leverage, text)
    return Call(symbols[0], levels.direction, low, high, levels.targets, levels.stop, leverage, post.ticked)


def _prices(fields: list[Field], text: str) -> Prices:
    prices: list[str] = []
    for field in fields:
        typed = [text[token.span] for token in field.numbers]
        in_thousands = next(filter(_IN_THOUSANDS.search, typed), "") if len(typed) > 1 else ""
        for index, token in enumerate(field.numbers):
            is_joined = index and field.label is not Kind.TARGET and "-" in text[token.start - 2 : token.start]
            prices.append(written_out(typed[index], prices[-1] if is_joined else "", in_thousands))
    return tuple(prices)


def _targets(post: Outline, text: str) -> Prices:
    if post.targets and (first := post.targets[0].index) and int(text[first.span]) > 1:
        raise BadSignal(f"its targets begin at number {text[first.span]}, so it may be a result notice")
    targets = _prices(post.targets, text)
    is_range = len(targets) == 2 and "-".join(targets) in text and is_near(targets[0], targets[1], 1.2)
    if is_range and post.entry and post.direction == "short":  # a range may be written from low to high
        return tuple(sorted(targets, key=price_readings, reverse=True))
    if sum(int(text[token.span]) for token in post.shares) in (99, 100):
        return targets[: -len(post.shares)]
    if post.shares and post.targets[0].index:
        raise BadSignal(f"it is not clear whether {'/'.join(targets[-len(post.shares) :])} are targets or shares")
    return targets
