"""Classifies hosts: as private, as loopback, or by their registrable domain."""

from ipaddress import IPv6Address, IPv6Network, ip_address, ip_network
from urllib.parse import urlsplit

from tldextract import TLDExtract

# This uses the Public Suffix List that comes with tldextract, so that nothing is downloaded.
split_host = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)

# Python's `is_global` does not serve: it rejects 198.18.0.0/15, to which some proxy clients map every public name.
_PRIVATE_NETWORKS = [
    ip_network(network)
    for network in """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.168.0.0/16 224.0.0.0/3 ::/127 64:ff9b:1::/48 fc00::/7 fe80::/9 ff00::/8""".split()
]
_NETWORKS_EMBEDDING_IPV4 = [IPv6Network("::ffff:0:0/96"), IPv6Network("64:ff9b::/96")]


def is_private_address(address: str) -> bool:
    """Return whether an IP address belongs to this machine or a local network, and not to the public internet."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address) and any(parsed in network for network in _NETWORKS_EMBEDDING_IPV4):
        parsed = ip_address(parsed.packed[-4:])
    return any(parsed in network for network in _PRIVATE_NETWORKS)


def is_loopback_host(hostname: str) -> bool:
    """Return whether `hostname` is a loopback address, `localhost` or a subdomain of it. No DNS query is made."""
    try:
        return ip_address(hostname).is_loopback
    except ValueError:
        return hostname.removesuffix(".").rpartition(".")[2] == "localhost"


def is_plainly_private(hostname: str) -> bool:
    """Return whether `hostname` is a private IP address or a name for loopback. No DNS query is made."""
    try:
        return is_private_address(hostname)
    except ValueError:
        return is_loopback_host(hostname)


def get_registrable_domain(url: str) -> str:
    """Return the widest domain with which the host of `url` can share cookies. An IP address is returned as it is."""
    host = urlsplit(url).hostname or ""
    parts = split_host(host)
    if parts.ipv4 or ":" in host:
        return host
    if not parts.suffix:
        # Browsers treat an unknown top-level domain, such as .corp, as a public suffix.
        return ".".join(host.removesuffix(".").split(".")[-2:])
    return parts.top_domain_under_public_suffix or host


def is_same_site(first: str, second: str) -> bool:
    """Return whether two URLs are same-site in the sense of cookies, where ports and subdomains do not count."""
    return get_registrable_domain(first) == get_registrable_domain(second)
