"""The sources that the settings name, in order."""

from signal_veto.domain.outage import Holds
from signal_veto.home import Home
from signal_veto.market.api import Api
from signal_veto.market.archive import DEFAULT_URL, Archive
from signal_veto.market.cache import Cache
from signal_veto.market.exchanges import EXCHANGES, Exchange
from signal_veto.market.files import Files
from signal_veto.market.remote import Remote
from signal_veto.market.source import Source, Urgency
from signal_veto.settings import Settings
from signal_veto.web import Web


def configured_sources(
    home: Home, settings: Settings, holds: Holds, *, background: bool = False, urgency: Urgency = Urgency.OLD
) -> list[Source]:
    """Old candles come in turns of a few seconds, except to a background user, who waits for them all."""
    web, cache = Web(), Cache(home.candle_cache)

    def remote(exchange: Exchange) -> Remote:
        url, folder = archive_url(settings, exchange.name), exchange.archive_folder
        return Remote(
            Api(exchange, settings.url_of(exchange.name), home.state, web, holds, urgency, background),
            Archive(url, folder, web) if url and folder and urgency is Urgency.OLD else None,
            cache,
            takes_turns=urgency is Urgency.OLD and not background,
        )

    sources: list[Source] = []
    for name in settings.sources:
        if name == "files":
            sources.append(Files(home.folder / (settings.candles_dir or home.folder).expanduser()))
        sources += [remote(exchange) for exchange in EXCHANGES if exchange.name == name]
    return sources


def archive_url(settings: Settings, exchange: str) -> str | None:
    """Another host, such as Binance.US, has other prices than the public archive."""
    is_default_host = settings.url_of(exchange) == Settings().url_of(exchange)
    return settings.binance_archive_url or (DEFAULT_URL if is_default_host else None)
