"""The audit's warnings. They never change the action."""

from signal_veto.domain.draft import Draft
from signal_veto.domain.signal import Signal
from signal_veto.domain.text import plain, quoted


def warnings_for(draft: Draft, signal: Signal, last_close: float, twin_id: int | None) -> list[str]:
    """`twin_id` is another signal on this symbol that is fresh at the same time."""
    warnings = []
    if signal.symbol != draft.symbol:
        warnings.append(f"The symbol {draft.symbol} was found as {signal.symbol}, and is judged as that.")
    if draft.leverage and not signal.leverage:
        warnings.append(f"The leverage {quoted(draft.leverage)} cannot be read; write it as 25, x25 or 5-10x.")
    for name, given, price in (("stop", draft.stoploss, signal.stoploss), ("target", draft.targets, signal.targets[0])):
        if not given:
            warnings.append(f"The signal gives no {name}, so its channel's default puts one at {plain(price)}.")
    entry = signal.worst_entry or last_close
    stop_distance = signal.stop_distance(last_close)
    if signal.leverage and stop_distance * signal.leverage >= 1:
        warnings.append(
            f"The stop lies beyond liquidation: it is {stop_distance:.2%} from an entry at {plain(entry)}, "
            f"and {plain(signal.leverage)}x leverage is liquidated within {1 / signal.leverage:.2%}. "
            f"Use {signal.safe_leverage(last_close)}x at most."
        )
    for name, price, side in (
        ("stop", signal.stoploss, -signal.side),
        ("first target", signal.targets[0], signal.side),
    ):
        if side * (last_close - price) >= 0:
            warnings.append(f"The price, {plain(last_close)}, is already past the {name}, {plain(price)}.")
    if twin_id is not None:
        warnings.append(f"Another fresh signal, id {twin_id}, has the same symbol.")
    return warnings
