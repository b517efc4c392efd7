"""What --flex, --model and --trim come to, before anything is compiled."""

import shutil
from pathlib import Path

import pytest
import tflite
from flatbuffers import flexbuffers

import wheelforge
from helpers import CHECKOUT, cli
from tflite_models import custom, one_operator

HERE, PROOF = Path(__file__).parent, CHECKOUT / "recipes/tflite/proof"
PLAIN, ROLL, LSTM = (
    PROOF / f"{name}.tflite" for name in ("cnn_float", "flex_erf_roll", "flex_lstm_tensorlist")
)
DEFAULT = "2.22.0+snapshot.20260518"


def plan(**request):
    return wheelforge.plan("tflite", python="3.11", **request)


def test_a_model_turns_flex_on_only_if_it_needs_it():
    assert plan(model=PLAIN).version == DEFAULT
    found = plan(model=[PLAIN, HERE / "models/flex_only_in_subgraphs.tflite"])
    assert found.version == plan(flex=True).version == f"{DEFAULT}.flex"
    assert found.notes == ["flex_only_in_subgraphs.tflite needs flex, so this build has it."]


def test_a_trimmed_version_follows_the_operators_and_nothing_else():
    shutil.copyfile(ROLL, "renamed.tflite")
    models = ([PLAIN], [ROLL], [LSTM], [ROLL, LSTM], [LSTM, "renamed.tflite"])
    versions = [plan(model=each, trim=True).version for each in models]
    assert versions[0].startswith(f"{DEFAULT}.trim.")
    assert versions[1].startswith(f"{DEFAULT}.flex.trim.")
    assert (len(set(versions)), versions[3]) == (4, versions[4])


def test_plain_whole_and_trimmed_builds_share_their_parts():
    requests = ({}, {"flex": True}, {"model": ROLL, "trim": True})
    plain, whole, trimmed = ({step.step: step.key for step in plan(**each).steps} for each in requests)
    lite, runtime = "core tflite aarch64 lite", "core tflite aarch64 flex-runtime"
    assert plain[lite] == whole[lite] == trimmed[lite]
    assert whole[runtime] == trimmed[runtime]
    assert runtime not in plain


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--trim"], "Name them with --model"),
        (
            ["--model", ROLL, "--option", "flex=off"],
            "flex_erf_roll.tflite needs flex, which --option turns off",
        ),
        (["--flex", "--version", "2.21.0"], "Use --version 2.22.0 or 2.14.1"),
        (["--flex", "--builder", "bazel"], "needs the repositories boringssl, com_github_grpc_grpc"),
        (["--model", PLAIN, "--trim", "--builder", "bazel"], "no Bazel build of trim. Use --builder cmake"),
    ],
)
def test_what_cannot_be_built_is_refused_at_plan_time(arguments, message):
    done = cli("build", "tflite", *arguments)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not list(Path("cache").glob("*/store/*"))


def refusals(cache, models, **request):
    events, settings = [], wheelforge.load_settings(cache=cache)
    with pytest.raises(wheelforge.BuildError) as raised:
        wheelforge.build("tflite", model=models, settings=settings, observer=events.append, **request)
    started = {
        event.step.split()[0] for event in events if event.state == "running" and event.phase != "fetch"
    }
    assert started <= {"reference"}
    return str(raised.value.failures[0]).splitlines()[1:]


@pytest.mark.tflite
def test_what_no_build_has_is_named_before_any_compiling(shared_cache):
    one_operator("future.tflite", code={"DeprecatedBuiltinCode": 127, "BuiltinCode": 900})
    models = [HERE / "refused", ROLL, "future.tflite", HERE / "../today/newer/torch_cnn.dynamic_int2.tflite"]
    outside, future, int2 = refusals(shared_cache, models, trim=True)
    assert "outside_allowlist.tflite: it uses the TensorFlow operator 'MatrixSolve', which is not" in outside
    assert "BUILTIN_900 version 1, and this runtime has no version of it" in future
    assert "CONV_2D on float32 with per-channel int2 weights" in int2


@pytest.mark.tflite
@pytest.mark.slow
def test_what_2_14_lacks_is_named_before_any_compiling(shared_cache):
    log = {"BuiltinCode": tflite.BuiltinOperator.LOG, "Version": 2}
    one_operator("log.tflite", code=log, tensor={"Type": tflite.TensorType.INT8})
    cases = [HERE / "refused/too_new.tflite", HERE / "../today/cases/transformer_dynamic_int8.tflite"]
    too_new, dynamic, log = refusals(shared_cache, [*cases, "log.tflite"], version="2.14.1")
    assert "FULLY_CONNECTED version 12, and this runtime has up to version 10" in too_new
    assert "_experimental_disable_per_channel_quantization_for_dense_layers = True" in too_new
    assert "FULLY_CONNECTED on float32 with per-channel int8 weights" in dynamic
    assert "without --version 2.14.1" in dynamic
    assert 'denylisted_ops=["LOG"]' in log


def test_an_operator_that_is_only_listed_is_kept_since_the_runtime_looks_it_up():
    one_operator("a.tflite")
    one_operator("b.tflite", OperatorCodes=[{}, {"BuiltinCode": tflite.BuiltinOperator.SOFTMAX}])
    assert plan(model="a.tflite", trim=True).version != plan(model="b.tflite", trim=True).version


def test_the_order_of_a_flex_operators_attributes_changes_nothing():
    attributes = ["*\7\n\1T\x12\x020\1", "*\7\n\1U\x12\x020\2"]
    for name, order in {"a": attributes, "b": attributes[::-1], "c": attributes[:1]}.items():
        options = bytes(flexbuffers.Dumps(["Erf", "".join(order)]))
        one_operator(name, code=custom("FlexErf"), operator={"CustomOptions": options})
    a, b, c = (plan(model=name, trim=True).version for name in "abc")
    assert a == b != c


def test_a_models_name_cannot_drive_the_terminal():
    shutil.copyfile(ROLL, "a\x1b[2J.tflite")
    assert "a\\x1b[2J.tflite needs flex" in cli("build", "tflite", "--dry-run", "--model", ".").stdout
