"""Now in judging.py."""

from signal_veto.domain.judging import measure

__all__ = ["measure"]
