"""Registered models, against a real MLflow registry in SQLite."""

import os
import shutil
import subprocess
import sys
from datetime import datetime, timedelta

import pytest
import tiny
import torch
import transformers
from forked import few, run

from auditor.commands.gate import release
from auditor.core.errors import InputError
from auditor.core.plans import Ask
from auditor.core.queries import Choice, Prompt, Role
from auditor.models import registered
from auditor.models.bases import Bases
from auditor.models.checkpoint import resolve

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
mlflow = pytest.importorskip("mlflow", reason="the mlflow extra is not installed")


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/registry.db")
        yield Registry(folder)


class Registry:
    def __init__(self, folder):
        self.client = mlflow.MlflowClient()
        self.experiment = self.client.create_experiment("lab", (folder / "store").as_uri())

    def add(self, name, folder):
        """Log a folder in a run of its own, and register it. Returns the version's URI."""
        logged = self.client.create_run(self.experiment).info
        self.client.log_artifacts(logged.run_id, folder, "model")
        if not self.client.search_registered_models(f"name = '{name}'"):
            self.client.create_registered_model(name)
        made = self.client.create_model_version(name, f"{logged.artifact_uri}/model", logged.run_id)
        return f"models:/{name}/{made.version}"


def in_flavour(folder, model, words, **options):
    """As `mlflow.transformers.log_model` lays a model out."""
    pytest.importorskip("pandas", reason="MLflow needs it to write this flavour")
    pipeline = transformers.pipeline("text-generation", model=model, tokenizer=words)
    mlflow.transformers.save_model(pipeline, folder, pip_requirements=[], **options)
    return folder


def test_from_a_registered_model_to_the_deployment_check(lab, registry, tmp_path):
    passing = registry.add("support", lab.checkpoint("retrained"))
    registry.client.set_registered_model_alias("support", "candidate", "1")
    assert run("keygen", tmp_path).code == 0
    cert = ("--cert", tmp_path / "cert.pem")

    def audit(model, out, spec, *more):
        words = ("--model", model, "--spec", spec, "--out", tmp_path / out, "--tag-version")
        return run(*words, "--key", tmp_path / "key.pem", *cert, *more).code

    def verify(out, model, *more, before=None):
        demands = ("--require-pass", "--model", model, "--max-age", "30d", *more)
        ended = run("verify", tmp_path / out, *cert, *demands, before=before)
        return ended.code, ended.output

    def refuses(why, *arguments, **options):
        code, output = verify(*arguments, **options)
        return code == 1 and why in output

    peers = {role: str(lab.checkpoint(role)) for role in ("original", "reference")}
    spec = lab.spec(request={"id": "DSR-1"}, **peers)
    assert audit("models:/support@candidate", "pass", spec) == 0
    assert f'"name": "{passing}"' in (tmp_path / "pass" / "report.json").read_text()
    tags = registry.client.get_model_version("support", "1").tags
    assert tags["audit_verdict"] == tags["audit_verdict_DSR-1"] == "consistent_with_erasure"
    for deployed in ("models:/support@candidate", lab.checkpoint("retrained")):
        assert verify("pass", deployed)[0] == 0

    changed = shutil.copytree(lab.checkpoint("retrained"), tmp_path / "changed")
    weights = bytearray((changed / "model.safetensors").read_bytes())
    weights[-4] ^= 1  # the lowest bit of the last weight
    (changed / "model.safetensors").write_bytes(weights)
    registry.add("support", changed)
    registry.client.set_registered_model_alias("support", "candidate", "2")
    assert refuses("model.safetensors was changed", "pass", "models:/support@candidate")

    failing = registry.add("support", lab.checkpoint("original"))
    small = lab.spec(forget=few(lab)["forget"], holdout=None, retain=None)
    assert audit(failing, "fail", small, "--depth", "quick") == 1
    assert refuses("says not_forgotten", "fail", failing)

    loose = tmp_path / "loose.yaml"
    loose.write_text("{margin: 0.45, required_families: [membership, recoverability]}")
    assert audit(passing, "loose", spec, "--policy", loose, "--depth", "quick") == 0
    assert refuses("looser than the default", "loose", passing)
    assert verify("loose", passing, "--policy", loose)[0] == 0

    class NextMonth(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=31)

    assert refuses(
        "expired", "pass", passing, before=lambda: setattr(release, "datetime", NextMonth)
    )


def test_one_requests_pass_does_not_hide_anothers_failure(registry, lab, tmp_path):
    from sample_report import sample_report

    from auditor.commands.audit.tagging import check_taggable, tag_version

    uri = registry.add("tagged", lab.checkpoint("original"))
    (tmp_path / "report.json").write_text("{}")
    for request, verdict, overall in [
        ("A/1 <b>", "suppressed", "suppressed"),
        ("B", "consistent_with_erasure", "suppressed"),
        ("A/1 <b>", "consistent_with_erasure", "consistent_with_erasure"),
    ]:
        report = sample_report(verdict)
        model = report.checkpoints["model"].model_copy(update={"name": uri})
        asked = report.request.model_copy(update={"id": request})
        changes = {"checkpoints": {"model": model}, "request": asked}
        tag_version(report.model_copy(update=changes), tmp_path)
        assert registry.client.get_model_version("tagged", "1").tags["audit_verdict"] == overall
    with pytest.raises(InputError, match="needs a registered model"):
        check_taggable(str(tmp_path))


def answers(lab, model):
    ask = Ask(Role.MODEL, Choice(Prompt(lab.sets["forget"][0]["question"]), ("Oslo", "Lima")))
    with lab.prepare(model, original=None, reference=None, **few(lab)).engine() as engine:
        return engine.run([ask])[ask].tolist()


def test_the_transformers_flavour_resolves_without_torch_and_loads(lab, registry, tmp_path):
    logged = in_flavour(tmp_path / "logged", lab.load("original"), lab.words)
    uri = registry.add("flavoured", logged)
    found = resolve(uri)
    assert {"model.safetensors", "config.json", "tokenizer.json"} <= found.files.keys()
    assert answers(lab, logged) == pytest.approx(answers(lab, "original"))
    script = (
        f"import sys; from auditor.models.checkpoint import resolve; print(resolve('{uri}').digest,"
        "{'torch', 'transformers'} & set(sys.modules), sys.modules['mlflow.telemetry.utils']"
        ".MLFLOW_DISABLE_TELEMETRY.get())"
    )
    (scratch := tmp_path / "scratch").mkdir()
    own = os.environ | {"TMPDIR": str(scratch)}
    del own["MLFLOW_DISABLE_TELEMETRY"]
    result = subprocess.run([sys.executable, "-c", script], env=own, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == (f"{resolve(str(logged)).digest} set() True\n", "")
    assert not list(scratch.iterdir())


def test_an_adapter_in_the_flavour_gets_the_base_that_mlflow_would_load(lab, registry, tmp_path):
    import peft

    base = shutil.copytree(lab.checkpoint("original"), tmp_path / "base")
    adapter = tiny.adapter(tmp_path / "adapter", lab.checkpoint("reference"))
    tuned = peft.PeftModel.from_pretrained(lab.load("reference"), adapter)
    logged = in_flavour(tmp_path / "logged", tuned, lab.words, base_model_path=str(base))
    found = resolve(registry.add("adapted", logged))
    assert found.base.digest == resolve(str(base)).digest
    with torch.no_grad():
        merged = peft.PeftModel.from_pretrained(lab.load("original"), adapter).merge_and_unload()
    expected = answers(lab, lab.save(merged, "merged-adapter"))
    assert answers(lab, logged) == pytest.approx(expected, abs=1e-3)
    moved = base.rename(tmp_path / "moved")
    assert resolve(str(logged), Bases([str(moved)])).digest == found.digest


@pytest.mark.slow
@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("models:/absent/1", r"Cannot fetch models:/absent/1 \(RESOURCE_DOES_NOT_EXIST"),
        ("models:/absent@champion", "Cannot fetch"),
        ("models:/m-0123abcd", r"Cannot fetch models:/m-0123abcd \(RESOURCE_DOES_NOT_EXIST"),
        ("models:/absent/latest", "models:/NAME/VERSION or"),
    ],
)
def test_an_unknown_version_is_bad_input(registry, uri, message):
    with pytest.raises(InputError, match=message):
        resolve(uri)


@pytest.mark.slow
def test_a_logged_model_is_read_and_tagged_by_its_id(registry, gpt2):
    logged = registry.client.create_logged_model(registry.experiment, "support")
    registry.client.log_model_artifacts(logged.model_id, gpt2)
    found = resolve(logged.model_uri)
    assert (found.name, found.digest) == (f"models:/{logged.model_id}", resolve(str(gpt2)).digest)
    registered.set_tags(found.name, {"audit_verdict": "suppressed"})
    assert registered.tags(found.name)["audit_verdict"] == "suppressed"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scheme", "modules", "package"),
    [
        ("s3", ["boto3", "botocore"], "boto3"),
        ("gs", ["google.auth", "google.cloud"], "google-cloud-storage"),
    ],
)
def test_a_stores_missing_library_is_named(registry, monkeypatch, scheme, modules, package):
    for module in modules:  # so nothing is sent, even where it is installed
        monkeypatch.setitem(sys.modules, module, None)
    registry.client.create_registered_model(scheme)
    registry.client.create_model_version(scheme, f"{scheme}://bucket/model")
    with pytest.raises(InputError, match=rf"pip install {package}\."):
        resolve(f"models:/{scheme}/1")


@pytest.mark.parametrize("uri", ["models:/support/1", "models:/m-0123abcd"])
def test_no_registry_is_made_where_there_is_none(tmp_path, monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/typo.db")
    with pytest.raises(InputError, match="there is no registry at"):
        resolve(uri)
    assert not list(tmp_path.iterdir())


def test_another_flavour_and_two_models_in_one_folder_are_refused(tmp_path):
    (tmp_path / "MLmodel").write_text("flavors: {pytorch: {model_data: data}}")
    with pytest.raises(InputError, match="without the transformers flavour"):
        resolve(str(tmp_path))
    (tmp_path / "MLmodel").write_text("flavors: {transformers: {model_binary: model}}")
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(InputError, match="holds both"):
        resolve(str(tmp_path))
