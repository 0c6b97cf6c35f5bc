"""How large a template may be. Each limit is well above what CloudFormation itself accepts."""

from dataclasses import dataclass
from typing import TypeVar

from guardian.model.errors import GuardianError

T = TypeVar("T")

MOST_BYTES = 5_000_000
MOST_RESOURCES = 1_000
DEEPEST_VALUE = 100
MOST_NESTED_STACKS = 500
DEEPEST_STACK = 20


@dataclass(slots=True)
class Budget:
    """Counts values as they would be written out. Aliases, Fn::Sub and Fn::GetAtt can each multiply a few
    hundred bytes without end, so a limit on the file is not enough."""

    subject: str
    most_values: int
    most_characters: int
    _values: int = 0
    _characters: int = 0

    @classmethod
    def of_template(cls, name: str) -> "Budget":
        return cls(f"{name}, with its aliases written out,", 500_000, 10_000_000)

    @classmethod
    def of_stack(cls, name: str) -> "Budget":
        return cls(f"Stack {name}, with its functions and nested stacks worked out,", 2_000_000, 100_000_000)

    def spend(self, values: int = 0, characters: int = 0) -> None:
        self._values += values
        self._characters += characters
        if self._values > self.most_values:
            raise GuardianError(f"{self.subject} is over the limit of {self.most_values:,} values.")
        if self._characters > self.most_characters:
            raise GuardianError(f"{self.subject} is over the limit of {self.most_characters:,} characters.")

    def counted(self, value: T, times: int = 1) -> T:
        level: list[object] = [value]
        for depth in range(DEEPEST_VALUE + 2):
            self.check_depth(depth)
            tables = [each for each in level if isinstance(each, dict)]
            lists = [each for each in level if isinstance(each, list)]
            characters = sum(len(each) for each in level if isinstance(each, str))
            # Before the next level is gathered, which may be a thousand times larger.
            self.spend(times * sum(map(len, (*tables, *lists))), times * characters)
            inner = (*lists, *tables, *(each.values() for each in tables))
            if not (level := [item for each in inner for item in each]):
                break
        return value

    def check_depth(self, depth: int) -> None:
        if depth > DEEPEST_VALUE:
            raise GuardianError(f"{self.subject} is over the limit of {DEEPEST_VALUE} levels of nesting.")
