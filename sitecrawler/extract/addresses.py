"""Which hosts are this machine's or its network's."""

from ipaddress import IPv6Address, IPv6Network, ip_address, ip_network

# Not Python's `is_global`: proxy programs hand out 198.18.0.0/15 for every public name, which would make all private.
_PRIVATE = [
    ip_network(each)
    for each in """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.168.0.0/16 224.0.0.0/3 ::/127 64:ff9b:1::/48 fc00::/7 fe80::/9 ff00::/8""".split()
]
_HOLDING_IPV4 = [IPv6Network(each) for each in ("::ffff:0:0/96", "64:ff9b::/96")]


def is_private(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address) and any(parsed in network for network in _HOLDING_IPV4):
        parsed = ip_address(parsed.packed[-4:])
    return any(parsed in network for network in _PRIVATE)


def is_loopback(hostname: str) -> bool:
    try:
        return ip_address(hostname).is_loopback
    except ValueError:
        return hostname.removesuffix(".").rpartition(".")[2] == "localhost"
