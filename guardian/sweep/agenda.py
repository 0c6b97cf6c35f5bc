"""A sweep's work queue. Each change to it is a note, so replaying the saved notes resumes the sweep."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct

from guardian.model.arns import Arn
from guardian.model.kinds import Catalog
from guardian.model.times import NEVER
from guardian.sweep.failures import Failure, FailureTally

_LIST, _REACHED, _HURRIED, _LISTED = range(4)


class _Note(Struct, frozen=True, array_like=True, omit_defaults=True, tag=True):
    pass


class Listing(_Note, frozen=True):
    """Find the workloads of one kind."""

    kind: str
    region: str


class Review(_Note, frozen=True):
    """Find the resources that have an open finding, to see whether they were mended."""

    regions: tuple[str, ...]


class Visit(_Note, frozen=True):
    """Read one resource."""

    arn: str
    is_reached: bool = False
    """It was found through another resource, as a role is through a function, and not in a list."""
    shows: tuple[str, ...] = ()
    """In the first sweep: the keys of what its entry in a list refers to."""


class Postponed(_Note, frozen=True):
    position: int
    until: float


class Done(_Note, frozen=True):
    position: int
    was_read: bool = False
    failures: tuple[Failure, ...] = ()


WorkItem = Listing | Review | Visit
Note = Listing | Review | Visit | Postponed | Done


def subject_of(item: WorkItem) -> str:
    match item:
        case Listing(kind, region):
            return f"the {kind} list" + (f" of {region}" if region else "")
        case Review():
            return "the open findings"
        case Visit(arn):
            return arn


class Agenda:
    """A work item is known by its position, the order in which it was added."""

    def __init__(self, catalog: Catalog, notes: Iterable[Note] = ()) -> None:
        self.work_items: list[WorkItem] = []
        self.done: set[int] = set()
        self.resources = 0
        self.failed = 0
        self.unread = FailureTally()
        self.unsaved: list[Note] = []
        self._catalog = catalog
        self._keys: set[object] = set()
        self._delays: dict[int, list[float]] = {}
        self.hurried: set[int] = set()
        self._users: dict[str, list[int]] = defaultdict(list)
        self._queued: set[int] = set()
        self._turns: Counter[tuple[str, str]] = Counter()
        self._ready: list[tuple[int, int, int]] = []
        self._waiting: list[tuple[float, int]] = []
        for note in notes:
            self._apply(note)
        for position in range(len(self.work_items)):
            if position not in self.done:
                self._queue(position)

    @property
    def is_finished(self) -> bool:
        return len(self.done) == len(self.work_items)

    @property
    def next_retry(self) -> float:
        return self._waiting[0][0] if self._waiting else NEVER

    def postponements(self, position: int) -> int:
        return len(self._delays.get(position, ()))

    def has_ready(self, now: float) -> bool:
        return bool(self._queued) or self.next_retry <= now

    def take(self, now: float) -> int | None:
        """The next work item that need not wait."""
        while self.next_retry <= now:
            self._make_ready(heapq.heappop(self._waiting)[1])
        while self._ready:
            if (position := heapq.heappop(self._ready)[-1]) in self._queued:  # A hurried one is there twice.
                self._queued.remove(position)
                return position
        return None

    def hurry(self, targets: Iterable[str]) -> None:
        """Read next what the lists show to use these keys: one user of each, before a second of any."""
        for target in targets:
            for turn, position in enumerate(self._users.pop(target, ())):
                self.hurried.add(position)
                heapq.heappush(self._ready, (_HURRIED, turn, position))

    def add(self, work_items: Iterable[WorkItem], *, is_done: bool = False) -> None:
        """A work item runs once in a sweep, however often it is added: many functions share one role."""
        for item in work_items:
            if self._key(item) not in self._keys:
                self._note(item)
                if is_done:
                    self.finish(len(self.work_items) - 1, True, ())
                else:
                    self._queue(len(self.work_items) - 1)

    def postpone(self, position: int, until: float) -> None:
        self._note(Postponed(position, until))
        self._queue(position)

    def finish(self, position: int, was_read: bool, failures: Iterable[Failure]) -> None:
        self._note(Done(position, was_read, tuple(map(self.unread.brief, failures))))

    def _key(self, item: WorkItem) -> object:
        return self._catalog.key(item.arn) if isinstance(item, Visit) else item

    def _note(self, note: Note) -> None:
        self.unsaved.append(note)
        self._apply(note)

    def _apply(self, note: Note) -> None:
        match note:
            case Postponed(position, until):
                self._delays.setdefault(position, []).append(until)
            case Done(position, was_read, failures):
                self.done.add(position)
                self.resources += was_read
                self.failed += bool(failures)
                self.unread.add(subject_of(self.work_items[position]), failures)
            case _:
                for target in note.shows if isinstance(note, Visit) else ():
                    self._users[target].append(len(self.work_items))
                self.work_items.append(note)
                self._keys.add(self._key(note))

    def _queue(self, position: int) -> None:
        if position in self._delays:
            heapq.heappush(self._waiting, (self._delays[position][-1], position))
        else:
            self._make_ready(position)

    def _make_ready(self, position: int) -> None:
        # A function's role is read straight after the function, or the judge would find it unread and
        # read it a second time.
        item = self.work_items[position]
        rank, turn = _REACHED if isinstance(item, Visit) else _LIST, 0
        if isinstance(item, Visit) and not item.is_reached:
            # Each service has a quota in each region, and taking them in turns keeps all of those at work.
            quota = Arn.parse(item.arn).service, Arn.parse(item.arn).region
            self._turns[quota] += 1
            rank, turn = _LISTED, self._turns[quota]
        self._queued.add(position)
        heapq.heappush(self._ready, (rank, turn, position))
