"""Which hosts are this machine's or its network's."""

from ipaddress import IPv6Address, IPv6Network, ip_address, ip_network
from urllib.parse import urlsplit

from tldextract import TLDExtract

# Not Python's `is_global`: proxy programs hand out 198.18.0.0/15 for every public name, which would make all private.
_PRIVATE = [
    ip_network(each)
    for each in """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.168.0.0/16 224.0.0.0/3 ::/127 64:ff9b:1::/48 fc00::/7 fe80::/9 ff00::/8""".split()
]
_HOLDING_IPV4 = [IPv6Network(each) for each in ("::ffff:0:0/96", "64:ff9b::/96")]


def is_private_address(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address) and any(parsed in network for network in _HOLDING_IPV4):
        parsed = ip_address(parsed.packed[-4:])
    return any(parsed in network for network in _PRIVATE)


def is_loopback_host(hostname: str) -> bool:
    try:
        return ip_address(hostname).is_loopback
    except ValueError:
        return hostname.removesuffix(".").rpartition(".")[2] == "localhost"


# MERGED access.public_suffixes: Splits host names by the Public Suffix List that comes with tldextract, so that
# nothing is downloaded.


split_host = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def get_registrable_domain(url: str) -> str:
    """Return the widest domain with which the host of `url` can share cookies. An IP address is its own."""
    host = urlsplit(url).hostname or ""
    parts = split_host(host)
    if parts.ipv4 or ":" in host:
        return host
    # Browsers take an unknown ending, such as .corp, for a suffix.
    return (parts.top_domain_under_public_suffix or host) if parts.suffix else ".".join(host.split(".")[-2:])


def is_same_site(first: str, second: str) -> bool:
    """Tell whether two URLs are of one site in the sense of cookies, where ports and subdomains do not count."""
    return get_registrable_domain(first) == get_registrable_domain(second)
