"""Which connections the gate opens, and where their requests go."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from guardian.gate.proxy.addresses import Address, address_in
from guardian.gate.wire.apis import Api, aws_domains, is_within, region_in, s3_hosts

ENDPOINT = "AWS_ENDPOINT_URL"
S3_ENDPOINT = f"{ENDPOINT}_S3"


class UpstreamRoute(Struct, frozen=True, kw_only=True):
    upstream: Address
    base_path: str = ""
    apis: tuple[Api, ...] | None = None
    """The guarded APIs that the host serves. None where each request must say, as at an emulator."""
    region: str = ""

    @property
    def can_be_proxied(self) -> bool:
        """Clients send neither loopback nor plain HTTP to HTTPS_PROXY."""
        return self.upstream.is_tls and not self.upstream.is_loopback


class Routes:
    def __init__(self, apis: Sequence[Api], environ: Mapping[str, str]) -> None:
        self._apis = apis
        self.endpoints = _endpoints(environ)
        guarded = {ENDPOINT, *(api.endpoint_variable for api in apis)}
        self._guarded_endpoints = {
            route.upstream: route for name, route in self.endpoints.items() if name in guarded
        }

    def opened(self, target: Address) -> UpstreamRoute | None:
        """The route for a CONNECT to `target`, or None to tunnel it."""
        if target in self._guarded_endpoints:
            return self._guarded_endpoints[target]
        apis = tuple(api for api in self._apis if api.serves(target.host))
        if not apis and any(is_within(target.host, each.upstream.host) for each in self.endpoints.values()):
            return None
        # A client too old to know the endpoint variables must not reach the real AWS instead.
        variables = [api.endpoint_variable for api in apis]
        if any(is_within(target.host, domain) for domain in aws_domains()):
            variables.append(ENDPOINT)
        endpoint = next((self.endpoints[name] for name in variables if name in self.endpoints), None)
        if endpoint is None and not apis:
            return None
        return replace(endpoint or UpstreamRoute(upstream=target), apis=apis, region=region_in(target.host))

    def to_s3(self) -> list[Address]:
        """Where calls to S3 go, if the gate would only tunnel them."""
        own = self.endpoints.get(S3_ENDPOINT)
        targets = [own.upstream] if own else [Address(host, 443, True) for host in s3_hosts()]
        return [each for each in targets if not (self.opened(each) or self.opens_within(each.host))]

    def opens_within(self, domain: str) -> bool:
        """Might a host that the gate must see lie in this domain?"""
        if any(is_within(aws, domain) for aws in aws_domains()):
            return True
        if ENDPOINT in self.endpoints and any(is_within(domain, aws) for aws in aws_domains()):
            return True
        endpoints = self._guarded_endpoints.values()
        if any(each.can_be_proxied and is_within(each.upstream.host, domain) for each in endpoints):
            return True
        return any(api.serves(domain) or api.serves(f"{api.label}.{domain}") for api in self._apis)


def _endpoints(environ: Mapping[str, str]) -> dict[str, UpstreamRoute]:
    if environ.get("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "").lower() == "true":
        return {}
    endpoints = {}
    for name, url in environ.items():
        if url and (name == ENDPOINT or name.startswith(f"{ENDPOINT}_")):
            upstream = address_in(name, url)
            base_path = urlsplit(url).path.rstrip("/")
            endpoints[name] = UpstreamRoute(
                upstream=upstream, base_path=base_path, region=region_in(upstream.host)
            )
    return endpoints
