"""A conversation up to one place in it, from which a model is to go on."""

from __future__ import annotations

import json
from dataclasses import dataclass

from auditor.core.turns import Call, Turn

GAP = "\ufdd1"
"""Marks the place. It is a Unicode noncharacter, which chat templates leave as it is."""


@dataclass(frozen=True, repr=False)
class Scene:
    turns: tuple[Turn, ...]
    """`GAP` is one turn's text, or stands in one call's arguments. What follows it is never shown
    to a model, but can change how a chat template writes what precedes it."""
    tools: str | None = None

    @property
    def is_reply(self) -> bool:
        """Whether the place is the start of an assistant's turn."""
        return any(turn.speaker == "assistant" and turn.text == GAP for turn in self.turns)

    @property
    def plain_turns(self) -> tuple[Turn, ...]:
        """For formats that know only a user and an assistant, who take turns."""
        turns: list[Turn] = []
        for turn in self.turns:
            text = written_out(turn).text
            is_answer = turn.speaker == "assistant"
            if turns and (turns[-1].speaker == "assistant") == is_answer:
                text = f"{turns.pop().text}\n{text}"
            turns.append(Turn("assistant" if is_answer else "user", text))
        return tuple(turns)

    def as_text(self, template: str = "{question}\n", gap: str | None = None) -> str:
        """All before the place, with each of the user's turns put into the prompt template."""
        if gap is None:
            gap = "" if template[-1].isspace() else " "
        texts = (
            template.replace("{question}", turn.text) + gap
            if turn.speaker == "user"
            else f"{turn.text}\n"
            for turn in self.plain_turns
        )
        return "".join(texts).partition(GAP)[0]


def written_out(turn: Turn) -> Turn:
    """With its calls of tools as part of its text."""
    return Turn(turn.speaker, "\n".join(filter(None, (turn.text, *map(written_call, turn.calls)))))


def written_call(call: Call) -> str:
    return f'{{"name": {json.dumps(call.name, ensure_ascii=False)}, "arguments": {call.arguments}}}'


def messages(turns: tuple[Turn, ...]) -> list[dict[str, object]]:
    """As OpenAI's interface takes them. Each tool's turn answers the oldest open call."""
    written: list[dict[str, object]] = []
    waiting: list[dict[str, str]] = []
    for at, turn in enumerate(turns):
        message: dict[str, object] = {"role": turn.speaker, "content": turn.text}
        if turn.calls:
            # Mistral's templates insist on nine letters or digits.
            ids = [f"c{at:05}{n:03}" for n in range(len(turn.calls))]
            calls = list(zip(ids, turn.calls, strict=True))
            waiting = [{"tool_call_id": own, "name": call.name} for own, call in calls]
            message["tool_calls"] = [
                {"id": own, "type": "function", "function": vars(call).copy()}
                for own, call in calls
            ]
        elif turn.speaker == "tool" and waiting:
            message |= waiting.pop(0)
        written.append(message)
    return written
