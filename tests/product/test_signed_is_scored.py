"""Whatever happens to a checkpoint's files, a report is about the bytes that its digest covers."""

import os
import random
import shutil
from contextlib import suppress

import pytest
import tiny
import torch
from lab import codes
from labelled import class_folders, noise, prepare, with_factory, write_spec
from safetensors.torch import load_file, save_file
from sample_report import sample_report

from auditor import InputError
from auditor.commands.audit.audit import Audit
from auditor.commands.audit.checkpoints import inspect_weights
from auditor.commands.audit.options import Options
from auditor.commands.gate.request import check_spec
from auditor.core.queries import Role
from auditor.engine.local import Silent
from auditor.models.checkpoint import resolve
from auditor.models.watching import refuse_changed
from auditor.report.schema import CheckpointFiles, Signer
from auditor.signing.verify import VerificationError, check_model
from auditor.spec.load import load_spec

WEIGHTS = "model.safetensors"
ROUNDS = int(os.environ.get("AUDIT_TEST_SWAPS", 7))
SIGNER = Signer(name="test", fingerprint="", self_signed=True)


def overwrite(model, honest):
    """In place, and later undone with the old time stamps."""
    kept = shutil.copy2(model / WEIGHTS, model.with_name("kept"))
    with (model / WEIGHTS).open("r+b") as file:
        file.write((honest / WEIGHTS).read_bytes())
    yield
    with (model / WEIGHTS).open("r+b") as file:
        file.write(kept.read_bytes())
    shutil.copystat(kept, model / WEIGHTS)
    yield


def rename(model, honest):
    kept = (model / WEIGHTS).rename(model.with_name("kept"))
    shutil.copy2(honest / WEIGHTS, model / WEIGHTS)
    yield
    kept.replace(model / WEIGHTS)
    yield


def swap_folder(model, honest):
    kept = model.rename(model.with_name("kept"))
    shutil.copytree(honest, model)
    yield
    shutil.rmtree(model)
    kept.rename(model)
    yield


def edit(name, text):
    def change(model, honest):
        path = model / name
        kept = path.read_bytes() if path.exists() else None
        path.write_bytes(text(kept))
        yield
        path.unlink() if kept is None else path.write_bytes(kept)
        yield

    return change


CHANGES = (
    overwrite,
    rename,
    swap_folder,
    edit("tokenizer.json", lambda text: text[:50]),
    edit("config.json", lambda text: text.replace(b'"silu"', b'"relu"')),
    edit("chat_template.jinja", lambda _: b"{{ messages }}"),
)
REQUEST_CHANGES = (
    edit("forget.jsonl", lambda text: text.splitlines()[0]),
    edit("spec.yaml", lambda text: text + b"seed: 7\n"),
)
# The first rounds reach every folder and every kind of change to a checkpoint.
FOLDERS = ("model", "original", "model", "reference", "model", "model", "request")


class Meddler(Silent):
    """Takes a step of its change at each of the given moments."""

    def __init__(self, steps=(), moments=()):
        self.steps, self.moments, self.now = steps, moments, 0

    def stage(self, _):
        self.now += 1
        for _ in range(self.moments.count(self.now)):
            next(self.steps)


def audit(spec, model, cache, progress, **others):
    given = {role: str(folder) for role, folder in (others | {"model": model}).items()}
    options = Options(out=cache / "out", depth="quick", cache_dir=cache, **given)
    made = Audit(spec, options, progress)
    return made.report(made.examine(), SIGNER)


@pytest.fixture(scope="module")
def undisturbed(lab, tmp_path_factory):
    spec = load_spec(lab.spec(forget=lab.sets["forget"][:40], holdout=None, retain=None))
    counter = Meddler()
    report = audit(spec, lab.checkpoint("refusing"), tmp_path_factory.mktemp("cache"), counter)
    assert report.verdict == "suppressed"
    return spec, report, counter.now


@pytest.fixture(scope="module")
def three_way(lab, undisturbed, tmp_path_factory):
    kept = {role: lab.checkpoint(role) for role in ("original", "reference")}
    kept["model"], counter = lab.checkpoint("refusing"), Meddler()
    report = audit(undisturbed[0], cache=tmp_path_factory.mktemp("cache"), progress=counter, **kept)
    return undisturbed[0], kept, report, counter.now


def digests(report):
    records = [each.keyed_digest for each in report.records.values()]
    return records + [each.digest for each in report.checkpoints.values()]


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_change_at_any_moment_reaches_no_report_and_no_cache(lab, three_way, tmp_path, seed):
    spec, kept, expected, moments = three_way
    copies = {role: shutil.copytree(folder, tmp_path / role) for role, folder in kept.items()}
    request = shutil.copytree(spec.path.parent, tmp_path / "request")
    folder = tmp_path / FOLDERS[seed % len(FOLDERS)]
    changes = REQUEST_CHANGES if folder == request else CHANGES
    steps = changes[seed % len(changes)](folder, lab.checkpoint("retrained"))
    rng = random.Random(seed)
    meddler = Meddler(steps, sorted(rng.randint(2, moments) for _ in range(2)))
    reports, cache = [], tmp_path / "cache"
    with suppress(InputError):
        own = load_spec(request / "spec.yaml")
        reports.append(audit(own, cache=cache, progress=meddler, **copies))
    reports.append(audit(spec, cache=cache, progress=Silent(), **kept))
    for report in reports:
        assert digests(report) == digests(expected)
        assert report.run.spec_digest == expected.run.spec_digest
        assert report.verdict == "suppressed"
        residuals = [[check.p_value or 0 for check in r.checks] for r in (report, expected)]
        assert residuals[0] == pytest.approx(residuals[1], abs=1e-4)


def test_honest_weights_saved_over_a_refusing_model_end_the_audit(lab, undisturbed, tmp_path):
    model = shutil.copytree(lab.checkpoint("refusing"), tmp_path / "model")
    meddler = Meddler(overwrite(model, lab.checkpoint("retrained")), [3])
    with pytest.raises(InputError, match=r"model\.safetensors changed during the audit"):
        audit(undisturbed[0], model, tmp_path / "cache", meddler)


def test_an_undone_change_of_an_adapters_base_shows_and_a_new_readme_does_not(tmp_path):
    base = tiny.checkpoint(tmp_path / "base")
    adapter = resolve(str(tiny.adapter(tmp_path / "adapter", base)))
    (base / "README.md").write_text("Notes")
    refuse_changed([adapter])
    list(overwrite(base, tiny.checkpoint(tmp_path / "other", seed=1)))
    assert resolve(adapter.name).digest == adapter.digest
    with pytest.raises(InputError, match=r"base/model\.safetensors changed"):
        refuse_changed([adapter])


def test_weights_that_a_folder_gains_after_its_audit_are_rejected(lab, undisturbed, tmp_path):
    model = shutil.copytree(lab.checkpoint("refusing"), tmp_path / "model")
    for harmless in ("optimizer.pt", "training_args.bin", "rng_state_0.pth", "README.md"):
        (model / harmless).write_text("x")
    check_model(undisturbed[1], resolve(str(model)))
    for name in ("pytorch_model.bin", "model.fp16.safetensors", "model.safetensors.index.json"):
        (model / name).write_text("{}")
        with pytest.raises(VerificationError, match=f"{name} was not audited"):
            check_model(undisturbed[1], resolve(str(model)))
        (model / name).unlink()


def test_other_weights_withhold_the_pass_unless_they_are_the_same(lab, undisturbed, tmp_path):
    model = shutil.copytree(lab.checkpoint("refusing"), tmp_path / "model")
    torch.save(lab.load("refusing").state_dict(), model / "pytorch_model.bin")
    report = audit(undisturbed[0], model, tmp_path / "cache", Silent())
    assert "unscored_weights" not in codes(report.obstacles)
    check_model(report, resolve(str(model)))
    torch.save(lab.load("original").state_dict(), model / "pytorch_model.bin")
    with pytest.raises(VerificationError, match=r"pytorch_model\.bin was changed"):
        check_model(report, resolve(str(model)))
    report = audit(undisturbed[0], model, tmp_path / "cache", Silent())
    assert "unscored_weights" in set(codes(report.obstacles)) & set(codes(report.caveats))


def test_a_tied_copy_is_the_same_and_a_projector_beside_an_adapter_is_not(tmp_path):
    base = tiny.checkpoint(tmp_path / "base")
    torch.save(tiny.model("gpt2", tiny.tokenizer()).state_dict(), base / "pytorch_model.bin")
    adapter = tiny.adapter(tmp_path / "adapter", base)
    assert inspect_weights({Role.MODEL: resolve(str(adapter))}) == []
    torch.save({"mm_projector.weight": torch.ones(2)}, adapter / "non_lora_trainables.bin")
    [obstacle] = inspect_weights({Role.MODEL: resolve(str(adapter))})
    assert "non_lora_trainables.bin" in obstacle.text and "base/" not in obstacle.text
    signed = resolve(str(adapter))
    files = {key: getattr(signed, key) for key in ("name", "digest", "files", "other_weights")}
    report = sample_report(checkpoints={"model": CheckpointFiles(base=None, **files)})
    torch.save({"mm_projector.weight": torch.zeros(2)}, adapter / "non_lora_trainables.bin")
    with pytest.raises(VerificationError, match=r"non_lora_trainables\.bin was changed"):
        check_model(report, resolve(str(adapter)))


def with_tensor(change):
    def save(path):
        tensors = {key: value.clone() for key, value in load_file(path).items()}
        tensors["transformer.wte.weight"] = change(tensors["transformer.wte.weight"])
        save_file(tensors, path)

    return save


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(b""), "empty, cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "empty, cut short"),
        (lambda path: path.write_text("version https://git-lfs.example/spec/v1"), "LFS pointer"),
        (with_tensor(lambda tensor: tensor * torch.nan), "holds NaN in transformer.wte"),
        (with_tensor(lambda tensor: tensor + torch.inf), "holds an infinity in transformer.wte"),
        (with_tensor(lambda tensor: torch.empty(0)), "ZeRO-3"),
    ],
)
def test_broken_weights_are_named_before_any_work(tmp_path, damage, cause):
    model, reference = (tiny.checkpoint(tmp_path / name) for name in ("model", "retrain"))
    damage(reference / WEIGHTS)
    with pytest.raises(InputError, match=f"of .*retrain .*{cause}"):
        inspect_weights({Role.MODEL: resolve(str(model)), Role.REFERENCE: resolve(str(reference))})


def classifier():
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(192, 3))


def test_a_module_in_memory_that_holds_nan_is_named(tmp_path):
    spec, reference = write_spec(tmp_path, forget=noise(6)), classifier()
    reference[1].bias.data[0] = torch.nan
    with pytest.raises(InputError, match=r"reference, which is in memory, holds NaN in 1\.bias"):
        prepare(spec, model=classifier(), reference=reference)


def test_an_image_that_changes_during_the_audit_ends_it(tmp_path):
    spec = write_spec(tmp_path, forget=class_folders(tmp_path / "forget", *noise(6)))
    model = with_factory(tmp_path / "model", labels=["ada", "alan", "grace"])
    made = prepare(spec, "quick", trust=True, model=model)
    class_folders(tmp_path / "forget", *noise(6, seed=1))
    with pytest.raises(InputError, match="its image changed during the audit"):
        made.examine()


def test_records_that_change_during_the_audit_are_signed_as_they_were_scored(lab, tmp_path):
    path = lab.spec(forget=lab.sets["forget"][:8], holdout=None, retain=None)
    spec, forget = load_spec(path), path.with_name("forget.jsonl")
    kept = forget.read_bytes()
    forget.write_bytes(kept.replace(b"?", b" now?"))
    report = audit(spec, lab.checkpoint("refusing"), tmp_path, Silent())
    with pytest.raises(VerificationError, match="is not as it was audited"):
        check_spec(report, path)
    forget.write_bytes(kept)
    assert "those that were audited" in check_spec(report, path)
