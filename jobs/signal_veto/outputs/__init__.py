"""What leaves the job: dump files, and the destinations of the event log."""

from signal_veto.outputs.destination import Destination
from signal_veto.outputs.phone import phones
from signal_veto.outputs.webhook import Webhook
from signal_veto.settings import Settings


def destinations(settings: Settings) -> list[Destination]:
    webhook = [Webhook(settings.webhook_url, settings.late_minutes * 60)] if settings.webhook_url else []
    return [*webhook, *phones(settings)]
