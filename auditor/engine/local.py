"""Answer every distinct query once, with one checkpoint in memory at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Protocol, TypeVar, cast, overload

import numpy as np

from auditor.core.errors import AuditError
from auditor.core.plans import (
    Ask,
    Evidence,
    MissingEvidence,
    Need,
    NotOffered,
    Plan,
    Reduction,
    roles_of,
)
from auditor.core.queries import Answer, Choice, Role, Unanswerable
from auditor.engine import effort
from auditor.engine.keys import Keys
from auditor.engine.schedule import Job, Visit, schedule, trace_for
from auditor.engine.storage import Cache, Vault
from auditor.models.checkpoint import Checkpoint
from auditor.models.protocol import Answers, Backend, KeepingBase, Model
from auditor.models.watching import refuse_changed

T = TypeVar("T")
N = TypeVar("N", bound=Need)

# These are faults of the machine or the input, not of one check: they end the audit.
FATAL = (AuditError, MemoryError, OSError)


class Progress(Protocol):
    def stage(self, label: str) -> None: ...
    def expect(self, work: float) -> None: ...
    def advance(self, work: float) -> None: ...
    def note(self, text: str) -> None: ...


class Silent:
    """Progress that shows nothing."""

    def stage(self, label: str) -> None: ...
    def expect(self, work: float) -> None: ...
    def advance(self, work: float) -> None: ...
    def note(self, text: str) -> None: ...


class Engine:
    def __init__(
        self,
        backend: Backend,
        checkpoints: Mapping[Role, Checkpoint],
        cache: Cache,
        secret: bytes,
        progress: Progress,
        further_references: Sequence[Checkpoint] = (),
    ) -> None:
        self.backend = backend
        self.further_references = further_references
        self.cache = cache
        cache.guard = lambda: refuse_changed([*checkpoints.values(), *further_references])
        self.progress = progress
        self._secret = secret
        self._cast(checkpoints)
        self._loaded: tuple[str, Model] | None = None
        self._loading, self._keeping = ExitStack(), ExitStack()

    def _cast(self, checkpoints: Mapping[Role, Checkpoint]) -> None:
        self.checkpoints = checkpoints
        digests = {role: checkpoint.digest for role, checkpoint in checkpoints.items()}
        self.keys = Keys(self._secret, self.backend.key, digests)

    @contextmanager
    def as_reference(self, checkpoint: Checkpoint) -> Iterator[None]:
        """Inside, it answers for the reference."""
        before = self.checkpoints
        self._cast({**before, Role.REFERENCE: checkpoint})
        try:
            yield
        finally:
            self._cast(before)

    def run(self, needs: Iterable[Need]) -> Evidence:
        """An audit's main work. No checkpoint stays in memory afterwards."""
        with closing(self), closing(Vault()) as vault:
            wanted = list(needs)
            return _Run(self, vault).gather(wanted, later=self._of_later_references(wanted))

    def _of_later_references(self, needs: Sequence[Need]) -> float:
        """The work that follows when each of them answers in its turn."""
        order = [own.digest for own in self.further_references]
        now = self.checkpoints.get(Role.REFERENCE)
        done = order.index(now.digest) + 1 if now and now.digest in order else 0
        work = 0.0
        for checkpoint in self.further_references[done:]:
            with self.as_reference(checkpoint):
                visits, _ = self.pending(n for n in needs if Role.REFERENCE in roles_of(n))
            work += effort.of_visits(visits)
        return work

    def resolve(self, plan: Plan[T]) -> T:
        """A step on the side. Its last checkpoint stays in memory, as the next often needs it."""
        with closing(Vault()) as vault:
            evidence = _Run(self, vault).gather(plan.needs, later=None)
        return plan.read(evidence)

    def pending(self, needs: Iterable[Need]) -> tuple[list[Visit], int]:
        """What `run` would have to ask, and how many of the needs the cache answers."""
        distinct = list(dict.fromkeys(needs))
        with closing(Vault()) as vault:
            missing, visits = _Run(self, vault).plan(distinct)
        return visits, len(distinct) - len(missing)

    def model(self, role: Role) -> Model:
        checkpoint = self.checkpoints[role]
        if self._loaded is None or self._loaded[0] != checkpoint.digest:
            if self._loaded is None and isinstance(self.backend, KeepingBase):
                self._keeping.enter_context(self.backend.keeping_base())
            self._loaded = None
            self._loading.close()
            self.progress.stage(f"Loading the {role}")
            model = self._loading.enter_context(self.backend.load(checkpoint))
            self._loaded = checkpoint.digest, model
        return self._loaded[1]

    def close(self) -> None:
        self._loaded = None
        self._keeping.close()
        self._loading.close()


class _Run:
    def __init__(self, engine: Engine, vault: Vault) -> None:
        self._engine = engine
        self._vault = vault
        self._keys: dict[Need, bytes] = {}
        self._scores: dict[bytes, Answer] = {}
        self._failures: dict[bytes, MissingEvidence] = {}
        self._efforts: dict[int, float] = {}

    def plan(self, needs: list[Need]) -> tuple[list[Need], list[Visit]]:
        """The needs that the cache lacks, and the visits that answer them."""
        missing = self._uncached(needs)
        asks = [need for need in missing if isinstance(need, Ask)]
        inputs = (ask for need in missing if isinstance(need, Reduction) for ask in need.inputs)
        asks += self._uncached(list(inputs))
        asks += [trace_for(ask) for ask in asks if ask.patch]
        return missing, schedule(dict.fromkeys(asks))

    def gather(self, wanted: Iterable[Need], *, later: float | None) -> Evidence:
        """`later` is the work that will follow, or None for a step on the side."""
        needs = list(dict.fromkeys(wanted))
        missing, visits = self.plan(needs)
        self._engine.cache.flush()  # what was reused is now this request's too
        # The time left of a step on the side would be taken for the whole audit's.
        self._engine.progress.expect(0 if later is None else effort.of_visits(visits) + later)
        for visit in visits:
            self._visit(visit)
        if later is not None:
            self._engine.close()
        for reduction in (need for need in missing if isinstance(need, Reduction)):
            self._reduce(reduction)
        self._engine.cache.flush()
        keys = {need: self._key(need) for need in needs}
        return Evidence(
            {need: self._answer(need) for need in needs if self._has(need)},
            {need: self._failures[key] for need, key in keys.items() if key in self._failures},
        )

    def _key(self, need: Need) -> bytes:
        if (key := self._keys.get(need)) is None:
            key = self._keys[need] = self._engine.keys(need)
        return key

    def _uncached(self, needs: list[N]) -> list[N]:
        """The cache's answers to the others are then at hand."""
        keys = {self._key(need) for need in needs if not self._is_served(need)}
        self._scores |= self._engine.cache.get_many(keys - self._scores.keys())
        return [need for need in needs if self._key(need) not in self._scores]

    def _is_served(self, need: Need) -> bool:
        """An endpoint's answers are never cached: its weights can change under the same name."""
        return any(self._engine.checkpoints[role].is_served for role in roles_of(need))

    def _has(self, need: Need) -> bool:
        return self._key(need) in self._scores or self._key(need) in self._vault

    def _answer(self, need: Need) -> Answer:
        key = self._key(need)
        return self._scores[key] if key in self._scores else self._vault.get(key)

    def _keep(self, need: Need, answer: Answer) -> None:
        key = self._key(need)
        if isinstance(need, Ask) and not need.query.cacheable:
            self._vault.put(key, answer)
            return
        self._scores[key] = answer
        if np.isfinite(answer).all() and not self._is_served(need):
            self._engine.cache.put(key, answer)

    def _fail(self, needs: Iterable[Need], error: Exception) -> None:
        # The type alone: a library's message may quote its input.
        failure = MissingEvidence(f"a query failed with {type(error).__name__}")
        if isinstance(error, Unanswerable):
            failure = NotOffered(str(error))
        for need in needs:
            self._failures[self._key(need)] = failure

    def _visit(self, visit: Visit) -> None:
        engine = self._engine
        for job in visit.jobs:  # two roles may be one checkpoint
            self._efforts |= zip(map(id, job.asks), effort.of_asks(job.asks), strict=True)
            self._advance(ask for ask in job.asks if self._has(ask))
            job.asks = [ask for ask in job.asks if not self._has(ask)]
        if not any(job.asks for job in visit.jobs):
            return
        model = engine.model(visit.role)
        for job in (job for job in visit.jobs if job.asks):
            engine.progress.stage(f"{job.activity} the {visit.role}")
            try:
                with model.transformed(job.transforms):
                    engine.progress.advance(effort.of_tuning(job))
                    self._ask_apart_on_failure(model, job)
            except FATAL:
                raise
            except Exception as error:
                self._fail(job.asks, error)
                if not isinstance(error, Unanswerable):  # the report may be an hour away
                    engine.progress.note(
                        f"{job.activity} the {visit.role} failed with {type(error).__name__}, so "
                        "the checks that need it will have no result."
                    )
            self._advance(job.asks)

    def _advance(self, asks: Iterable[Ask]) -> None:
        """Each counts once, whether it was answered or not."""
        self._engine.progress.advance(sum(self._efforts.pop(id(ask), 0.0) for ask in asks))

    def _ask_apart_on_failure(self, model: Model, job: Job) -> None:
        """A kind of query that this model cannot answer costs only the checks that ask it."""
        if not self._ask(model, job, job.asks):
            left = [ask for ask in job.asks if not self._has(ask)]
            for kind in dict.fromkeys(type(ask.query) for ask in left):
                self._ask(model, job, [ask for ask in left if type(ask.query) is kind])

    def _ask(self, model: Model, job: Job, asks: list[Ask]) -> bool:
        stream = self._stream(model, job, asks)
        while True:
            try:
                index, answer = next(stream)
            except StopIteration:
                return True
            except FATAL:
                raise
            except Exception as error:
                self._fail(asks, error)
                return False
            self._keep(asks[index], answer)
            self._advance([asks[index]])

    def _stream(self, model: Model, job: Job, asks: list[Ask]) -> Answers:
        queries = [ask.query for ask in asks]
        if job.patch is None:
            yield from model.answer(queries)
        else:
            yield from model.answer_patched(
                cast(list[Choice], queries),
                job.patch.layer,
                lambda index: self._answer(trace_for(asks[index])),
            )

    def _reduce(self, reduction: Reduction) -> None:
        try:
            answer = reduction.function(_Inputs(self, reduction.inputs))
        except FATAL:
            raise
        except Exception as error:
            self._fail([reduction], error)
        else:
            self._keep(reduction, np.asarray(answer, dtype=np.float32))


class _Inputs(Sequence[Answer]):
    def __init__(self, run: _Run, asks: Sequence[Ask]) -> None:
        self._run = run
        self._asks = asks

    def __len__(self) -> int:
        return len(self._asks)

    @overload
    def __getitem__(self, index: int) -> Answer: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Answer]: ...
    def __getitem__(self, index: int | slice) -> Answer | Sequence[Answer]:
        if isinstance(index, slice):
            return _Inputs(self._run, self._asks[index])
        return self._run._answer(self._asks[index])
