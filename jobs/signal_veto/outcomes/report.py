"""The report: a trader's questions in order, each answered from the same trades."""

import time

from signal_veto.domain.text import counted
from signal_veto.domain.times import iso
from signal_veto.outcomes.document import Report, day_of
from signal_veto.outcomes.evidence import Evidence
from signal_veto.outcomes.questions import channels, details, exits, left_out, money, thresholds, trades

SYNTHETIC = "Synthetic signals on synthetic candles. This report says nothing about any real market."


def build_report(evidence: Evidence) -> Report:
    is_demo = any(name.startswith("synthetic-") for name in evidence.by_channel)
    report = Report(_facts(evidence), SYNTHETIC if is_demo else None)
    if len(evidence.overall):
        questions = [money, channels, left_out, exits, thresholds, trades, details]
    else:
        questions = [money, left_out]
    report.sections = [question.answer(evidence) for question in questions]
    return report


def _facts(evidence: Evidence) -> dict[str, str]:
    times = [each.signal.published_at for each in evidence.signals]
    times += [each.published_at for each in evidence.undecided]
    whose = evidence.scope.channel or counted(len(evidence.by_channel), "channel")
    return {
        "Signals": f"{len(times):,} from {whose}, {day_of(min(times))} to {day_of(max(times))}" if times else "none",
        "Plan": evidence.plans[0].description,
        "Made": f"{iso(time.time())[:16].replace('T', ' ')} UTC",
    }
