"""Addresses of the form host:port, with an IPv6 host in brackets."""

import ipaddress

from huntaway.errors import InvalidInput

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (host and "/" not in host and port.isascii() and port.isdecimal() and int(port) < 2**16):
        raise InvalidInput(f"The address {address!r} is not HOST:PORT.")
    return host.strip("[]"), int(port)


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def ip_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """None for a name."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(address: str) -> bool:
    """Told by its text alone, as whoever answers for a name could point it anywhere."""
    host, _ = split(address)
    return ip.is_loopback if (ip := ip_of(host)) else host.lower() == "localhost"


def is_everywhere(host: str) -> bool:
    """Whether it is 0.0.0.0 or ::, on which a server can listen, but at which nobody can call it."""
    return bool((ip := ip_of(host)) and ip.is_unspecified)
