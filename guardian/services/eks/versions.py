"""Which releases fit which Kubernetes version, and how far nodes may lag."""

import re
from collections.abc import Mapping

from guardian.model.facts import LEADER, VERSION, VersionRequested
from guardian.model.traits import Lag
from guardian.services.eks.shapes import AMI_TYPE

SKEW_LIMIT = 3
PUBLIC_PARAMETERS = (
    "arn:*:ssm:*::parameter/aws/service/eks/optimized-ami/*",
    "arn:*:ssm:*::parameter/aws/service/bottlerocket/*",
)

_LINUX = re.compile(r"(\d+\.\d+)\.\d+-20[1-9]\d(?:0[1-9]|1[0-2])[0-3]\d")
_WINDOWS = re.compile(r"(\d+\.\d+)-\d{4}\.\d\d\.\d\d")
_MINOR = re.compile(r"1\.(\d{1,4})")


def names_kubernetes(ami_type: str) -> bool:
    """A Bottlerocket release is an OS version that only looks like a Kubernetes one."""
    return ami_type.startswith(("AL2", "WINDOWS"))


def misfit(request: VersionRequested, known: Mapping[str, str]) -> str | None:
    if request.outcome == "invalid":
        return f"carried release {request.version or '(hidden)'}, which EKS rejected as invalid"
    windows = _WINDOWS.fullmatch(request.version or "")
    match = windows or _LINUX.fullmatch(request.version or "")
    if match is None or not names_kubernetes(known.get(AMI_TYPE, "AL2")):
        return None
    was_taken_as_is = request.outcome == "accepted" and request.instead in (None, request.version)
    if was_taken_as_is and AMI_TYPE not in known and not windows:
        return None  # It may be Bottlerocket, with a hash of digits.
    lines = [request.line] if request.line else [known[slot] for slot in (LEADER, VERSION) if slot in known]
    if not lines or match[1] in lines:
        return None
    return f"carried release {request.version}, which is for Kubernetes {match[1]}, not {lines[0]}"


def minor(version: str | None) -> int | None:
    match = _MINOR.fullmatch(version or "")
    return int(match[1]) if match else None


def skew(nodes: str, cluster: str | None) -> Lag:
    ours, theirs = minor(nodes), minor(cluster)
    if ours is None or theirs is None or theirs <= ours:
        return Lag.NONE
    return Lag.HARMFUL if theirs - ours >= SKEW_LIMIT else Lag.TOLERABLE


def proxy_skew(addon: str, cluster: str | None) -> Lag:
    """kube-proxy's version reads `v1.30.0-eksbuild.3`. It may lag as far as nodes may."""
    line = ".".join(addon.removeprefix("v").split(".")[:2])
    return Lag.HARMFUL if skew(line, cluster) is Lag.HARMFUL else Lag.NONE


def release_parameter(ami_type: str, version: str) -> str | None:
    """The public SSM parameter that holds the recommended release."""
    architecture = "arm64" if "ARM_64" in ami_type else "x86_64"
    flavour = ami_type.rpartition("_")[2].lower()
    if ami_type.startswith("BOTTLEROCKET"):
        variant = "".join(f"-{word.lower()}" for word in ("NVIDIA", "FIPS") if word in ami_type)
        return f"/aws/service/bottlerocket/aws-k8s-{version}{variant}/{architecture}/latest/image_version"
    if ami_type.startswith("AL2023"):
        family = f"amazon-linux-2023/{architecture}/{flavour}"
    elif ami_type.startswith("AL2"):
        family = "amazon-linux-2" + (
            "-gpu" if flavour == "gpu" else "-arm64" if architecture == "arm64" else ""
        )
    else:
        return None
    return f"/aws/service/eks/optimized-ami/{version}/{family}/recommended/release_version"
