"""The deploys that `guardian demo` plays. Their events are synthetic, and lie beside this file."""

from pathlib import Path
from typing import NamedTuple


class Demo(NamedTuple):
    name: str
    telling: str

    @property
    def path(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.jsonl")


STORIES = (
    Demo("config_deleted", "Terraform replaces a SageMaker endpoint config, and deletes the old one first."),
    Demo("silent_rollback", "An endpoint update runs out of capacity and rolls back. The apply is green."),
    Demo(
        "role_deleted", "A role is renamed. The old one goes, and the function's move to the new one fails."
    ),
    Demo("concurrency_left", "An apply publishes a Lambda version, and aborts before the concurrency moves."),
    Demo("stale_release", "An EKS cluster is upgraded, and its nodes are sent the old release from state."),
    Demo("healthy", "A healthy deploy: the endpoint moves, and only then do its old config and model go."),
)
PLANS = {
    Path(__file__).with_name("plan.json"): "The first of these need not happen.",
    Path(__file__).with_name("encryption.json"): "Another change only switches on a database's encryption.",
}
"""As Terraform plans them, cut down to their `resource_changes`."""
