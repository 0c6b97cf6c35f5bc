"""The harms that the user has accepted, with `[[allow]]` or `--allow`."""

from collections.abc import Iterable

from guardian.check.allow import Allowances
from guardian.gate.judging.plan import CheckedPlan
from guardian.model.arns import is_arn
from guardian.model.findings import Rule
from guardian.model.kinds import Catalog
from guardian.rules import SPECS
from guardian.settings.allow import Allow


class Exceptions:
    def __init__(self, catalog: Catalog, listed: Iterable[Allow], patterns: tuple[str, ...]) -> None:
        self._catalog = catalog
        self._listed = Allowances(listed)
        self.allowances = Allowances(listed, patterns)
        self._as_typed = {catalog.key(arn): arn for arn in patterns if is_arn(arn)}

    def reason(self, arn: str, rule: Rule | None, plan: CheckedPlan | None) -> str | None:
        """Why a harm is allowed, if it is. Allowing a whole allows its parts, such as images."""
        spec = SPECS[rule] if rule else None
        if spec and spec.fails_run:
            # `--allow` lets calls pass. A rollback fails the run all the same.
            asked = arn, rule, plan.address(arn) if plan else None
            return self._listed.reason(*asked) and self.allowances.reason(*asked)
        kind = self._catalog.kind(arn)
        names = [arn, self._catalog.reported_as(arn), *([kind.container(arn)] if kind.container else [])]
        names += filter(None, [self._as_typed.get(self._catalog.key(name)) for name in names])
        rules = [rule, spec.first_step_of] if spec and spec.first_step_of else [rule]
        reasons = (
            self.allowances.reason(name, each, plan.address(name) if plan else None)
            for name in names
            for each in rules
        )
        return next(filter(None, reasons), plan.allowed(arn) if plan else None)
