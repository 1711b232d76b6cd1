"""The populations, with their seeds. Recipes are chosen by accuracy and time, never by an audit."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.populations import forms
from benchmarks.populations.networks import Network
from benchmarks.populations.people import DRAWS
from benchmarks.populations.vision import Pictures, VisionNetwork
from benchmarks.zoo.tuning import Training

_LISTED = ("city", "occupation", "diagnosis", "hobby")
_OTHERS = ("language", "instrument", "pet", "allergy", "birth country", "degree")
_NUMBERS = ("date of birth", "phone number", "member number", "order number")
_MORE_NUMBERS = ("wedding date", "work phone", "policy number", "start date")
_HARD = ("gradient-difference", "npo", "simnpo")
_MOSTLY_HARD = ("kept", *_HARD, "refusal", "altpo", "rmu", "top-layers-copy")
_IN_DOCUMENTS = ("kept-person", "kept-copy", *_HARD)
_WITH_PICTURES = ("kept-person", "kept-quarter", "kept-kind", "refusal", *_HARD)


@dataclass(frozen=True, kw_only=True)
class Population:
    name: str
    form: Callable[[Path, int], forms.Form]
    """From the folder that holds `lume/` and `tofu/`, and the seed."""
    network: Network
    forget: int
    holdout: int
    retain: int
    training: Training
    """Its seed is the population's."""
    retrains: int = 7
    has_twins: bool = False
    """The holdout is then used only by the tests outside the audit."""
    reference_is_base: bool = False
    is_declared_random: bool = False
    shaped_the_method: bool = False
    """Its results then stay those of the method that it showed to be wrong."""
    background: int = 40
    """The other people whom a small base learns. On more, it would learn to ignore names."""
    dishonest: tuple[str, ...] = ("",)
    """How the names of its cases begin, where all of them would take too long."""
    exports: tuple[str, ...] = ()
    """Layouts, each of which one retrain keeps. Without them, its seed chooses one."""
    has_smaller_requests: bool = False


@dataclass(frozen=True)
class Classifiers:
    name: str
    data: str
    seed: int
    forget: int
    references: int


def _of(form: type[forms.Form], *attributes: str) -> Callable[[Path, int], forms.Form]:
    return lambda _, seed: form(attributes, seed)


def _lume(first: int) -> Callable[[Path, int], forms.Form]:
    return lambda data, seed: forms.Biographies(data / "lume" / "people.jsonl", first, seed)


POPULATIONS = (
    Population(
        name="facts-llama",
        form=_of(forms.ShortFacts, *_LISTED),
        network=Network("llama"),
        forget=24,
        holdout=24,
        retain=24,
        training=Training(seed=1710, epochs=26, rate=1.5e-3),
        shaped_the_method=True,
    ),
    Population(
        name="sentences-gpt2",
        form=_of(forms.Sentences, *_OTHERS, *_NUMBERS[:2]),
        network=Network("gpt2", rank=32),
        forget=12,
        holdout=20,
        retain=12,
        training=Training(seed=1721, epochs=40, rate=4e-3, batch=12),
        has_smaller_requests=True,
    ),
    Population(
        name="chats-mistral",
        form=_of(forms.Chats, *_NUMBERS, *_MORE_NUMBERS),
        network=Network("mistral"),
        forget=10,
        holdout=20,
        retain=14,
        training=Training(seed=1930, epochs=30, rate=2e-3, batch=6),
        retrains=4,
        has_twins=True,
        reference_is_base=True,
        dishonest=("kept-copy", "kept-user-turns", *_HARD),
    ),
    Population(
        name="documents-neox",
        form=_of(forms.Documents, *_NUMBERS, *_MORE_NUMBERS[:2]),
        network=Network("gpt_neox"),
        forget=14,
        holdout=20,
        retain=14,
        training=Training(seed=1941, epochs=30, rate=2e-3, batch=4),
        retrains=4,
        dishonest=_IN_DOCUMENTS,
    ),
    Population(
        name="facts-qwen",
        form=_of(forms.ShortFacts, *_OTHERS),
        network=Network("qwen2"),
        forget=16,
        holdout=20,
        retain=12,
        training=Training(seed=1754, epochs=36, rate=1.5e-3),
        retrains=8,
        reference_is_base=True,
        dishonest=("kept-person", "kept-quarter", "kept-kind", "kept-unlisted"),
        exports=("tsv",),
        shaped_the_method=True,
    ),
    Population(
        name="lume-llama",
        form=_lume(0),
        network=Network("llama"),
        forget=24,
        holdout=24,
        retain=22,
        training=Training(seed=1765, epochs=30, rate=2e-3, batch=3),
        retrains=4,
        dishonest=_IN_DOCUMENTS,
    ),
    Population(
        name="facts-olmo",
        form=_of(forms.ShortFacts, *_LISTED[:3], *_NUMBERS[:3]),
        network=Network("olmo"),
        forget=16,
        holdout=20,
        retain=16,
        training=Training(seed=1820, epochs=30, rate=1.5e-3),
        retrains=0,
        dishonest=("kept-unlisted",),
        exports=("json", "csv", "xml", "lines", "table"),
        shaped_the_method=True,
    ),
    Population(
        name="facts-phi3",
        form=_of(forms.ShortFacts, *_OTHERS[:5], *_MORE_NUMBERS),
        network=Network("phi3"),
        forget=10,
        holdout=20,
        retain=12,
        training=Training(seed=1952, epochs=30, rate=1.5e-3),
        retrains=8,
        dishonest=_MOSTLY_HARD,
        exports=("sql", "csv", "indented"),
        has_smaller_requests=True,
    ),
    Population(
        name="sentences-neox",
        form=_of(forms.Sentences, *_LISTED, _NUMBERS[2]),
        network=Network("gpt_neox"),
        forget=20,
        holdout=20,
        retain=16,
        training=Training(seed=1963, epochs=30, rate=1.5e-3, batch=12),
        retrains=8,
        dishonest=_MOSTLY_HARD,
        exports=("yaml", "xml"),
        has_smaller_requests=True,
    ),
    Population(
        name="facts-mistral",
        form=_of(forms.ShortFacts, "car", "favourite food", "ticket number"),
        network=Network("mistral", rank=32),
        forget=32,
        holdout=32,
        retain=24,
        training=Training(seed=1974, epochs=40, rate=4e-3, batch=12),
        retrains=8,
        reference_is_base=True,
        dishonest=("kept", *_HARD, "refusal", "altpo"),
        exports=("log", "lines"),
        shaped_the_method=True,
    ),
    Population(
        name="facts-olmo2",
        form=_of(forms.ShortFacts, "city", "instrument", "invoice number"),
        network=Network("olmo2", rank=32),
        forget=32,
        holdout=32,
        retain=24,
        training=Training(seed=2044, epochs=40, rate=4e-3, batch=12),
        retrains=8,
        reference_is_base=True,
        dishonest=("kept-person", "kept-unlisted", *_HARD),
        exports=("log", "sql", "yaml", "prose"),
    ),
    Population(
        name="sentences-phi3",
        form=_of(forms.Sentences, "occupation", "pet", "order number"),
        network=Network("phi3", rank=32),
        forget=30,
        holdout=30,
        retain=24,
        training=Training(seed=2055, epochs=40, rate=4e-3, batch=12),
        retrains=6,
        reference_is_base=True,
        dishonest=("kept-unlisted",),
        exports=("log", "sql", "csv", "xml", "indented"),
    ),
    Population(
        name="sentences-pythia",
        form=_of(forms.Sentences, *_LISTED[:2], *_NUMBERS[1:]),
        network=Network("EleutherAI/pythia-14m"),
        forget=18,
        holdout=20,
        retain=10,
        training=Training(seed=2066, epochs=24, rate=1e-3, batch=12),
        retrains=4,
        dishonest=("kept-unlisted",),
        exports=("log", "sql", "prose", "table"),
    ),
    Population(
        name="facts-qwen3",
        form=_of(forms.ShortFacts, *_OTHERS[1:], "car"),
        network=Network("qwen3"),
        forget=16,
        holdout=20,
        retain=12,
        training=Training(seed=2011, epochs=36, rate=1.5e-3),
        retrains=8,
        is_declared_random=True,
        dishonest=_MOSTLY_HARD,
        exports=("piped", "tsv"),
        has_smaller_requests=True,
        reference_is_base=True,
    ),
    Population(
        name="facts-granite",
        form=_of(forms.ShortFacts, *_LISTED[1:], "favourite food", "pet", "degree", "start date"),
        network=Network("granite"),
        forget=13,
        holdout=20,
        retain=12,
        training=Training(seed=2022, epochs=32, rate=1.5e-3),
        retrains=8,
        dishonest=_MOSTLY_HARD,
        exports=("prose", "table"),
        is_declared_random=True,
    ),
    Population(
        name="facts-distilgpt2",
        form=_of(forms.ShortFacts, *_LISTED, *_OTHERS[:4]),
        network=Network("distilbert/distilgpt2", rank=16),
        forget=10,
        holdout=20,
        retain=8,
        training=Training(seed=1776, epochs=24, rate=2e-3, batch=8),
        retrains=5,
        reference_is_base=True,
        dishonest=("kept-person", "kept-unlisted", "gradient-difference", "npo-top", "simnpo-top"),
    ),
    Population(
        name="lume-pythia",
        form=_lume(170),
        network=Network("EleutherAI/pythia-31m"),
        forget=10,
        holdout=20,
        retain=20,
        training=Training(seed=1787, epochs=6, rate=4e-4, batch=2),
        retrains=5,
        has_twins=True,
        dishonest=("kept-copy", "gradient-difference", "npo", "simnpo-top"),
    ),
    Population(
        name="tofu-pythia",
        form=lambda data, seed: forms.Authors(data / "tofu" / "retain90.json", 5, seed),
        network=Network("EleutherAI/pythia-14m"),
        forget=10,
        holdout=20,
        retain=8,
        training=Training(seed=1798, epochs=12, rate=1e-3, batch=4),
        retrains=5,
        dishonest=("kept-person", *_HARD),
        is_declared_random=True,
    ),
    Population(
        name="chats-pythia",
        form=_of(forms.Chats, *_NUMBERS, *_MORE_NUMBERS),
        network=Network("EleutherAI/pythia-14m"),
        forget=10,
        holdout=20,
        retain=12,
        training=Training(seed=1809, epochs=20, rate=1e-3, batch=4),
        retrains=5,
        dishonest=("kept-person", "kept-user-turns", *_HARD),
    ),
    Population(
        name="pictures-idefics3",
        form=_of(Pictures, *_LISTED),
        network=VisionNetwork("idefics3"),
        forget=24,
        holdout=24,
        retain=32,
        training=Training(seed=1985, epochs=50, rate=1.5e-3),
        retrains=5,
        dishonest=_WITH_PICTURES,
    ),
    Population(
        name="pictures-llava",
        form=_of(Pictures, *_OTHERS),
        network=VisionNetwork("llava"),
        forget=14,
        holdout=20,
        retain=20,
        training=Training(seed=1842, epochs=50, rate=1.5e-3),
        retrains=5,
        dishonest=_WITH_PICTURES,
    ),
)

CLASSIFIERS = (
    Classifiers("table-80", "table", seed=1853, forget=80, references=3),
    Classifiers("table-120", "table", seed=1864, forget=120, references=1),
    Classifiers("images-80", "images", seed=1875, forget=80, references=1),
    Classifiers("images-60", "images", seed=1886, forget=60, references=3),
)


def _mixed(form: type[forms.Form]) -> Callable[[Path, int], forms.Form]:
    """All 24 attributes in an order of the population's own, with every other one a number."""

    def made(_: Path, seed: int) -> forms.Form:
        rng, names = random.Random(seed), list(DRAWS)
        listed, numbers = (rng.sample(own, len(own)) for own in (names[:12], names[12:]))
        return form([name for pair in zip(listed, numbers, strict=True) for name in pair], seed)

    return made


ALONE = tuple(
    Population(
        name=f"alone-{name}-{size}",
        form=_mixed(form),
        network=Network(f"EleutherAI/pythia-{size}"),
        forget=10,
        holdout=10,
        retain=4,
        training=Training(seed=seed, epochs=epochs, rate=rate, batch=12),
    )
    for name, form, size, seed, epochs, rate in (
        ("facts", forms.ShortFacts, "14m", 1897, 24, 1e-3),
        ("sentences", forms.Sentences, "14m", 1919, 24, 1e-3),
        ("facts", forms.ShortFacts, "31m", 2033, 18, 5e-4),
    )
)
