"""Now in judging.py."""

from signal_veto.domain.judging import Traces, volume_traces

__all__ = ["Traces", "volume_traces"]
