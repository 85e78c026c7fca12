"""The sweep's schedule on several ranks, in float64: it follows each rank's host and device through every step.

Positions count blocks. `cost(kind, rows, columns, depth)` gives the seconds of one piece of work."""

from collections.abc import Callable
from dataclasses import dataclass

Cost = Callable[[str, float, float, int], float]
PIECE = 4 << 20  # bytes
CROSSING_ROWS = 16384  # as in pblas/sweep.c
LAG = 2  # the steps that a host may run ahead of its device, and of the other hosts


@dataclass(frozen=True)
class Job:
    operation: str
    order: int
    block: int
    depth: int
    ranks: int
    is_gpu: bool
    is_integer: bool


@dataclass
class Link:
    latency: float
    rate: float  # bytes a second
    held: float = float("inf")  # ECHELON_LINK_RATE
    hops: int = 0  # from node to node


class Sweep:
    """pblas/sweep.c, without the arithmetic. A subclass says what the updates and the panel cost."""

    parts = 1

    def __init__(self, job: Job, cost: Cost, link: Link) -> None:
        self.job, self.cost, self.link = job, cost, link
        self.b, self.group = job.block, job.depth // job.block
        self.count = -(-job.order // job.block)
        self.ranks = range(job.ranks)
        self.host = [0.0] * job.ranks  # from when it can queue more work
        self.device = [0.0] * job.ranks  # until when it has work
        self.busy = [0.0] * job.ranks  # and the link
        self.vacated = [0.0] * job.ranks  # when the group's buffer is free

    def own(self, rank: int, first: int, end: int) -> range:
        return range(first + (rank - first) % self.job.ranks, min(end, self.count), self.job.ranks)

    def cut(self, extent: int, share: float) -> int:
        unit = 256 if self.job.is_gpu else 32
        return extent if share == 1 else min(unit * round(share * extent / unit), extent)

    def spent(self, kind: str, rows: float, columns: float, depth: int) -> float:
        return self.cost(kind, rows, columns, depth) if rows > 0 and columns > 0 else 0

    def queue(self, rank: int, seconds: float) -> None:
        self.device[rank] = max(self.device[rank], self.host[rank]) + seconds

    def post(self, root: int, size: float) -> list[float]:
        """When the message arrives on each rank. It waits for the work queued before it, but on a card that receives
        a group only for that before the group."""
        link, gates = self.link, list(map(max, self.device, self.host))
        if size == 0 or self.job.ranks == 1:
            return [0.0] * self.job.ranks
        first_piece = min(size, PIECE) / link.rate
        last = max(gates[root], *self.host, *self.vacated) if self.group > 1 else max(gates)
        for rank in self.ranks:
            if self.job.is_gpu:  # the slots hold little of it, so it goes at the pace of the last rank
                begin = max(last, self.busy[rank])
                self.busy[rank] = begin + size / min(link.rate, link.held)
            else:  # the core copies
                begin = max(gates[rank], gates[root] + first_piece * (rank != root), self.busy[rank])
                self.busy[rank] = begin + size / min(link.rate, link.held)
                self.queue(rank, size / link.rate)
        delay = link.latency + (1 + link.hops) * first_piece * self.job.is_gpu
        return [(self.busy[rank] + delay) * (rank != root) for rank in self.ranks]

    def wait(self, times: list[float]) -> None:
        self.host = list(map(max, self.host, times))

    def stages_cross(self, first: int, end: int) -> bool:
        """Whether the group's first panel is begun before all of the one before has come."""
        return False

    def seconds(self) -> float:
        arrivals, history = [[0.0] * self.job.ranks] * self.parts, []
        for panel in range(self.count):
            place, owner = panel % self.group, panel % self.job.ranks
            first, span = panel - place, place & -place
            end = min(first + self.group, self.count)
            crosses = place == 0 and panel > 0 and self.stages_cross(first, end)
            if place == 0 and panel > 0:
                self.vacated = list(self.device)
            if place == 0 and panel > 0 and not crosses:
                self.wait(arrivals[-1])
                for rank in self.ranks:
                    self.queue(rank, self.update_next(rank, first, end))
            for part in range(self.parts):
                self.wait(arrivals[part])
                for rank in self.ranks if place else ():
                    self.queue(rank, self.update_inside(rank, panel, span, end, part))
                if crosses:
                    self.queue(owner, self.update_first(panel, end, part))
                self.queue(owner, self.factor(panel, end, part))
                arrivals[part] = self.post(owner, 8 * self.b * self.sent(panel, end, part))
            for rank in self.ranks if crosses else ():
                self.queue(rank, self.update_next(rank, first + 1, end))
            for rank in self.ranks if first else ():
                self.queue(rank, self.update_rest(rank, first, end, place / (end - first), (place + 1) / (end - first)))
            self.wait(arrivals[0])
            for rank in self.ranks:
                self.queue(rank, self.receive(rank, panel, place))
            if len(history) >= LAG:
                devices, latest_host = history[-LAG]
                self.wait([max(device, latest_host) for device in devices])
            history.append((list(self.device), max(self.host)))
        for rank in self.ranks:
            self.queue(rank, self.finish(rank))
        return max(self.device)


class Cholesky(Sweep):
    """In a group, a panel is made and sent in two halves."""

    def __init__(self, job: Job, cost: Cost, link: Link) -> None:
        super().__init__(job, cost, link)
        self.parts = 2 if self.group > 1 and job.ranks > 1 else 1
        self.n = self.count * self.b

    def columns(self, end: int, part: int) -> tuple[int, int]:
        most = (self.n - end * self.b) * 3 // 5 // 128
        dropped = max(most.bit_length() - 2, 0)
        middle = self.n - (most >> dropped << dropped) * 128 * (self.parts - 1)
        return (middle, self.n) if part else (0, middle)

    def stages_cross(self, first: int, end: int) -> bool:
        is_short = self.n - first * self.b <= CROSSING_ROWS * self.job.ranks
        return is_short and self.n > self.columns(end, 0)[1] == self.columns(first, 0)[1]

    def shape(self, blocks: range, left: float, right: float) -> tuple[float, float]:
        """The rectangle that is as wide as those blocks' entries right of the diagonal, and has as many."""
        widths = [max(right - max(left, block * self.b), 0) for block in blocks]
        return (self.b * sum(widths) / widths[0], widths[0]) if widths and widths[0] else (0, 0)

    def packed_right(self, rows: float, columns: float) -> float:
        """An integer U12 stays packed for the whole group."""
        packing = self.cost("product", 0, columns, self.job.depth) - self.cost("product", 0, 0, self.job.depth)
        return self.spent("product", rows, columns, self.job.depth) - max(packing, 0) * (rows > 0)

    def update_next(self, rank: int, first: int, end: int) -> float:
        return self.spent("product", *self.shape(self.own(rank, first, end), 0, self.n), self.job.depth)

    def update_first(self, panel: int, end: int, part: int) -> float:
        return self.spent("product", *self.shape(range(panel, panel + 1), *self.columns(end, part)), self.job.depth)

    def update_inside(self, rank: int, panel: int, span: int, end: int, part: int) -> float:
        blocks = self.own(rank, panel, min(panel + span, end))
        return self.spent("product", *self.shape(blocks, *self.columns(end, part)), span * self.b)

    def update_rest(self, rank: int, first: int, end: int, begun: float, done: float) -> float:
        blocks, depth = self.own(rank, end, self.count), self.job.depth
        if self.job.is_integer:
            top, bottom = (self.cut(len(blocks) * self.b, 1 - (1 - work) ** 0.5) for work in (begun, done))
            if top == bottom:
                return 0
            shape = bottom - top, self.n - blocks[(top + bottom) // 2 // self.b] * self.b
            if top > 0 or self.own(rank, first, end):
                return self.packed_right(*shape)
            return self.spent("product", *shape, depth)
        left, right = (end * self.b + self.cut(self.n - end * self.b, work**0.5) for work in (begun, done))
        return self.spent("again" if begun else "product", *self.shape(blocks, left, right), depth)

    def sent(self, panel: int, end: int, part: int) -> int:
        left, right = self.columns(end, part)
        return right - max(left, (panel + 1) * self.b)

    def factor(self, panel: int, end: int, part: int) -> float:
        b, columns = self.b, self.sent(panel, end, part)
        copy = self.spent("copy", b, columns, b) if self.group > 1 or self.job.is_gpu else 0
        return copy + (self.spent("solve", b, columns, b) if part else self.spent("cholesky", b, b + columns, b))

    def receive(self, rank: int, panel: int, place: int) -> float:
        return 0

    def finish(self, rank: int) -> float:
        """It clears the other triangle."""
        return len(self.own(rank, 0, self.count)) * self.spent("copy", self.b, self.n / 2, self.b)


class Elimination(Sweep):
    """LU, or the inverse, whose panels reach all rows and all columns."""

    def __init__(self, job: Job, cost: Cost, link: Link) -> None:
        super().__init__(job, cost, link)
        self.inverts = job.operation == "inverse"

    def rows(self, panel: int) -> int:
        return (self.count - panel * (not self.inverts)) * self.b

    def width(self, rank: int, first: int, end: int) -> int:
        return len(self.own(rank, first, end)) * self.b

    def swap(self, panel: int, panels: int, columns: int) -> float:
        return panels * self.spent("swap", (self.count - panel + panels) * self.b, columns, self.b)

    def solve(self, panel: int, panels: int, columns: int) -> float:
        """With so many panels before that one."""
        depth = panels * self.b
        return self.swap(panel, panels, columns) + self.spent("solve", depth, columns, depth)

    def update_next(self, rank: int, first: int, end: int) -> float:
        columns = self.width(rank, first, end)
        solved = self.width(rank, 0 if self.inverts else first, self.count) if self.group == 1 and columns else columns
        return self.solve(first, self.group, solved) + self.spent("product", self.rows(first), columns, self.job.depth)

    def update_inside(self, rank: int, panel: int, span: int, end: int, part: int) -> float:
        columns = self.width(rank, panel, min(panel + span, end))
        return self.solve(panel, span, columns) + self.spent("product", self.rows(panel), columns, span * self.b)

    def update_rest(self, rank: int, first: int, end: int, begun: float, done: float) -> float:
        has_begun = bool(self.own(rank, first, end))
        earlier, seconds = self.width(rank, 0, first), 0.0
        for columns in (self.width(rank, end, self.count), earlier * self.inverts):
            if begun == 0 and not (has_begun and self.group == 1):
                seconds += self.solve(first, self.group, columns)
            left, right = self.cut(columns, begun), self.cut(columns, done)
            seconds += self.spent("again" if has_begun or left else "product", self.rows(first), right - left, self.job.depth)
            has_begun |= right > 0
        return seconds + (self.swap(first, self.group, earlier) if done == 1 and not self.inverts else 0)

    def sent(self, panel: int, end: int, part: int) -> int:
        return self.b + self.rows(panel)

    def factor(self, panel: int, end: int, part: int) -> float:
        b = self.b
        return self.spent("pivot", (self.count - panel) * b, b, b) + self.spent("solve", b, (panel + 1) * b * self.inverts, b)

    def receive(self, rank: int, panel: int, place: int) -> float:
        """The group's earlier multipliers take the panel's exchanges."""
        return self.swap(panel, 1, place * self.b)

    def finish(self, rank: int) -> float:
        """The last group reaches the earlier columns. The inverse's are then put in order, between the ranks."""
        end = self.count
        seconds = self.update_rest(rank, end, end, 0, 1)
        if self.inverts:
            columns = self.width(rank, 0, end)
            seconds += 2 * columns / self.b * self.spent("copy", self.b, self.rows(0), self.b)
            seconds += 8 * columns * self.rows(0) / self.link.rate * (self.job.ranks > 1)
        return seconds


def predict(job: Job, cost: Cost, link: Link) -> float:
    return (Cholesky if job.operation == "cholesky" else Elimination)(job, cost, link).seconds()
