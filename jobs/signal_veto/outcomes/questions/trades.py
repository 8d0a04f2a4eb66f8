"""Which trades?"""

from signal_veto.domain.symbols import pair_of
from signal_veto.domain.text import plain
from signal_veto.outcomes.closed_trades import ClosedTrade, ClosedTrades
from signal_veto.outcomes.document import Block, Section, Table, TableRow, Text, day_of, signed
from signal_veto.outcomes.evidence import Evidence

_SHOWN = 5
_ENDINGS = {"target": "target under costs", "stop": "stop hit", "closed": "closed early", "timeout": "30 days ran out"}


def answer(evidence: Evidence) -> Section:
    closed_trades = evidence.overall
    blocks = [
        *_extremes("The worst trades that passed", closed_trades.passed, -1),
        *_extremes("The vetoes that saved most", closed_trades.vetoed, -1),
        *_extremes("The vetoes that cost most", closed_trades.vetoed, 1),
        Text("A result is the trade's own, in points. `signal-veto show ID` prints one signal in full.", "note"),
    ]
    return Section("Which trades?", blocks)


def _extremes(title: str, closed_trades: ClosedTrades, sign: int) -> list[Block]:
    closed_trades = closed_trades.where(sign * closed_trades.result > 0)
    rows = [
        _row(each) for each in closed_trades.entries[(-sign * closed_trades.result).argsort(kind="stable")[:_SHOWN]]
    ]
    table = Table(("coin", "result", "id", "date", "channel", "reason"), rows, labels=6, per_line=3)
    return [Text(title, "subheading"), table if rows else Text("There are none.")]


def _row(each: ClosedTrade) -> TableRow:
    signal, trade, check = each.scored.signal, each.trades[0], each.check
    if check.fails:
        reason = f"{'range' if signal.side < 0 else 'momentum'} {check.shown}%, below {plain(check.threshold)}%"
    else:
        reason = _ENDINGS[trade.outcome] + (f", liquidated at {plain(signal.leverage or 1)}x" * trade.liquidated)
    coin = f"{pair_of(signal.symbol).removesuffix('/USDT')} {signal.direction.upper()}"
    when = day_of(signal.published_at)
    return TableRow((coin, signed(trade.pnl_pct), str(each.scored.id), when, each.scored.channel, reason))
