"""One Ray actor: it holds one checkpoint at a time, and answers orders with the usual backend."""

from __future__ import annotations

from contextlib import ExitStack
from typing import cast

from auditor.core.errors import AuditError, ClusterError
from auditor.core.queries import Choice
from auditor.engine.distributed.messages import (
    Fault,
    Greeting,
    Opener,
    Order,
    Reply,
    Seal,
    Setup,
    versions,
)
from auditor.models.checkpoint import Checkpoint
from auditor.models.protocol import Answers, Backend, KeepingBase, Model
from auditor.models.watching import changed_file


class Worker:
    """No exception leaves a method, since Ray would log its message."""

    _seal: Seal
    _backend: Backend
    _model: Model

    def __init__(self) -> None:
        self._verified: dict[str, Checkpoint] = {}
        self._loaded: str | None = None
        self._setup: int | None = None
        self._loading, self._transforming = ExitStack(), ExitStack()
        self._lifetime = ExitStack()

    def greet(self, key: bytes, opener: bytes) -> bytes:
        """The key comes with a call, because Ray keeps a constructor's arguments in its store."""
        self._seal = Seal(key)
        try:
            own: Opener = self._seal.open(opener)
            # One checkpoint's tokenizer and template serve all, even if it is never loaded here.
            for checkpoint in own.checkpoints:
                _verify(checkpoint, with_weights=False)
            self._backend = own.open()
            if isinstance(self._backend, KeepingBase):
                self._lifetime.enter_context(self._backend.keeping_base())
            return self._seal.close(Greeting(self._backend.key, self._backend.settings, versions()))
        except Exception as error:
            return self._seal.close(Fault.of(error))

    def answer(self, order: bytes) -> bytes:
        reply = Reply()
        try:
            for pair in self._answers(self._seal.open(order)):
                reply.answers.append(pair)
        except Exception as error:
            reply.fault = Fault.of(error)
        try:
            if self._loaded:  # its tensors may still be mapped from its files
                _verify(self._verified[self._loaded], with_weights=True)
        except Exception as error:
            reply = Reply(fault=Fault.of(error))
        try:
            return self._seal.close(reply)
        except Exception as error:  # too large
            return self._seal.close(Reply(fault=Fault.of(error)))

    def _answers(self, order: Order) -> Answers:
        if isinstance(order.setup, Setup):
            self._set_up(order.setup)
        elif order.setup != self._setup:
            raise AuditError("A Ray worker holds another checkpoint than it should. Audit again.")
        indices, queries = list(order.queries), list(order.queries.values())
        if order.layer is None:
            found = self._model.answer(queries)
        else:
            choices = cast(list[Choice], queries)
            found = self._model.answer_patched(choices, order.layer, order.traces.__getitem__)
        return ((indices[place], answer) for place, answer in found)

    def _set_up(self, setup: Setup) -> None:
        self._setup = None
        self._transforming.close()
        if setup.checkpoint.digest != self._loaded:
            self._load(setup.checkpoint)
        self._transforming.enter_context(self._model.transformed(setup.transforms))
        self._setup = setup.number

    def _load(self, checkpoint: Checkpoint) -> None:
        self._loaded = None
        self._loading.close()
        checkpoint = self._verified.setdefault(checkpoint.digest, checkpoint)  # with its stamps
        _verify(checkpoint, with_weights=True)
        try:
            self._model = self._loading.enter_context(self._backend.load(checkpoint))
        except AuditError:
            raise
        except Exception as error:  # as in the local engine, this ends the audit
            reason = type(error).__name__
            raise AuditError(f"A Ray worker cannot load {checkpoint.name}: {reason}.") from None
        self._loaded = checkpoint.digest


def _verify(checkpoint: Checkpoint, *, with_weights: bool) -> None:
    if path := changed_file(checkpoint, with_weights=with_weights):
        raise ClusterError(
            f"On a Ray worker, {path} is missing or is not as on the auditing machine. Put the "
            "same checkpoints at the same paths on every machine."
        )
