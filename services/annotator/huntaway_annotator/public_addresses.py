"""Where callers on other machines find this server: what goes in join strings and sign-in links."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from huntaway.errors import InvalidInput
from huntaway.rpc.addresses import is_everywhere, is_loopback, joined, split
from huntaway.rpc.certificates import Identity
from huntaway.rpc.server_address import Server


@dataclass(frozen=True)
class PublicAddresses:
    annotator: str
    selector: str
    trainer: str
    # A URL, with no slash at its end.
    page: str
    # The authority's.
    fingerprint: str

    def __post_init__(self) -> None:
        for address in (self.annotator, self.selector, self.trainer):
            split(address)
        try:
            url = urlsplit(self.page)
            local = is_loopback(joined(url.hostname or "", url.port or 0))
        except (ValueError, InvalidInput):
            raise InvalidInput(f"The page's public address {self.page!r} is not a URL.") from None
        if url.scheme not in (("https", "http") if local else ("https",)) or url.path or url.query:
            raise InvalidInput(f"The page's public address {self.page!r} must be https://HOST[:PORT].")

    @property
    def page_host(self) -> str:
        return urlsplit(self.page).hostname or ""

    def join_string(self, secret: str, tasks: Sequence[str]) -> str:
        task = tasks[0] if len(tasks) == 1 else ""
        return Server(self.annotator, self.selector, self.trainer, secret, self.fingerprint, task).join_string

    def link(self, secret: str) -> str:
        return f"{self.page}/?token={secret}"


def callable_at(address: str, identity: Identity | None) -> str:
    """Where to call a service that listens at this address."""
    host, port = split(address)
    return joined(identity.names[0], port) if identity and is_everywhere(host) else address
