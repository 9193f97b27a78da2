import csv
import json
import os
import re
import socket
import subprocess
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import psutil
import pytest

import banach
from banach.nn import attention, rows_times, weight_times
from banach.nn.products import mixing_in
from banach.runtime.devices import running_on
from banach.runtime.factorisations import without_deadlocks
from banach.runtime.hardware import Hardware
from banach.runtime.memory import device_memory
from banach.runtime.program_cache import keep_compiled_programs
from banach.training.executors.base import Dispatch
from banach.training.executors.choosing import executor_for
from banach.training.executors.gradients import terms_and_gradient
from banach.training.executors.on_device import OnDevice
from banach.training.executors.plans import Plan
from banach.training.executors.step import Step
from banach.training.executors.step_by_step import StepByStep
from banach.training.executors.workload import Workload
from banach.training.preparation import phases_of, prepare
from support import TINY_FNO, circle, heat_pairs, relative, write_problem

# Seven samples divide evenly among neither four devices nor two processes.
TRAINING = {"epochs": 60, "batch_size": 7, "learning_rate": 0.003, "checkpoint_seconds": 0.05}
TRAINING["optimizer"] = "adamw"  # SOAP would amplify the differences in rounding
BANACH = [sys.executable, "-m", "banach"]


def losses(folder):
    if not (folder / "history.csv").exists():
        return []
    rows = csv.DictReader((folder / "history.csv").read_text().splitlines())
    return [float(row["loss"]) for row in rows]


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    folder = tmp_path_factory.mktemp("single")
    data = {"symmetries": ["shift", "negate"], "stream": True}
    spec = write_problem(folder, data=data, training=TRAINING, **TINY_FNO)
    banach.train(spec, folder / "model")
    return spec, losses(folder / "model")


def launch(spec, folder, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = [f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--processes=2"]
    command = [*BANACH, "train", spec, "--out", folder, *meeting, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return [subprocess.Popen([*command, f"--rank={rank}"], **pipes) for rank in range(2)]


@pytest.mark.slow
def test_two_processes_give_the_losses_of_one(single, tmp_path):
    processes = launch(single[0], tmp_path, "--json")
    (first, complaint), (second, _) = (each.communicate(timeout=200) for each in processes)
    assert [each.returncode for each in processes] == [0, 0], complaint
    np.testing.assert_allclose(losses(tmp_path), single[1], rtol=1e-4)
    assert json.loads(first)["relative_l2"] < 1
    assert second == ""


@pytest.mark.slow
@pytest.mark.parametrize("killed", [0, 1])
def test_a_lost_process_stops_the_other_and_four_devices_finish_the_run(single, tmp_path, killed):
    processes = launch(single[0], tmp_path)
    while len(losses(tmp_path)) < 3:
        assert processes[0].poll() is None, processes[0].stderr.read()
        time.sleep(0.005)
    processes[killed].kill()
    complaints = [each.communicate(timeout=100)[1] for each in processes]
    # Without rank 0, JAX may end the process in its own words first.
    endings = {2: "another process of this run has stopped", -6: "another task died"}
    status = processes[1 - killed].returncode
    assert status == 2 or killed == 0
    assert endings[status] in complaints[1 - killed]
    assert len(losses(tmp_path)) < TRAINING["epochs"]

    resume = [*BANACH, "train", single[0], "--out", tmp_path, "--resume"]
    subprocess.run([*resume, "--set=hardware.devices=4"], check=True, timeout=200)
    np.testing.assert_allclose(losses(tmp_path), single[1], rtol=1e-4)


@pytest.mark.parametrize("at_once", [1, 2, 6])
def test_the_gradient_is_the_same_however_many_samples_run_at_once(at_once):
    rng = np.random.default_rng(0)
    shapes = {"many": (5, 40, 30), "twice": (30, 30), "wide": (50, 30)}
    weights = {name: rng.standard_normal(shape, "f4") / 5 for name, shape in shapes.items()}
    batch, shares = rng.standard_normal((6, 5, 2, 40), "f4"), rng.random(6, "f4")

    def loss(weights, rows):
        mixed = jnp.tanh(rows_times(rows, weights["many"])).sum((0, 1))
        mixed = weights["twice"] @ jnp.sin(weights["twice"] @ mixed)
        return jnp.sum(jnp.cos(weight_times(weights["wide"], mixed[:, None])))

    def plain(weights):
        return sum(share * loss(weights, rows) for share, rows in zip(shares, batch, strict=True))

    compute = jax.jit(terms_and_gradient, static_argnums=(0, 4))
    found = compute(lambda *both: {"only": loss(*both)}, weights, batch, shares, at_once)
    expected = jax.value_and_grad(plain)(weights)
    for pair in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert relative(*pair) < 1e-5


def only_step(spec):
    setup = prepare(spec)
    (phase,) = phases_of(setup.spec, setup.splits)
    return Step(setup.operator, phase)


def run(executor, step, count):
    dispatch = Dispatch(0, np.full(count + 1, 0.5), np.arange(count) % 2 == 1, np.inf)
    return executor.run(step.weights, step.initial_optimizer(step.weights), dispatch)


def first_step(spec, *overrides):
    """The executor, and the first loss."""
    spec = banach.load_spec(spec, overrides)
    with running_on(spec.hardware):
        executor = executor_for(step := only_step(spec))
        return executor, run(executor, step, 1).terms["channel 0"][0]


@pytest.mark.slow
def test_threads_give_the_losses_and_errors_of_the_compiled_loop(single):
    overrides = ["data.stream=false", "training.validation=0.3", "training.optimizer=adamw"]
    step = only_step(banach.load_spec(single[0], overrides))
    workload = Workload(step)
    whole = run(OnDevice(workload, Plan(1, 7, 7)), step, 6)
    divided = run(StepByStep(workload, Plan(2, 4, 1)), step, 6)
    np.testing.assert_allclose(divided.terms["channel 0"], whole.terms["channel 0"], rtol=1e-4)
    np.testing.assert_allclose(divided.errors, whole.errors, rtol=1e-4)
    assert (whole.errors[1::2] > 0).all()
    for name, best in whole.best.items():
        np.testing.assert_allclose(divided.best[name], best, atol=1e-4)


def test_batches_of_factorisations_keep_their_results_and_gradients_in_loops():
    rng = np.random.default_rng(0)
    matrices = rng.standard_normal((3, 7, 12, 12), "f4") + 8 * np.eye(12, dtype="f4")

    def total(matrices):
        squares = matrices @ matrices.mT
        found = [jnp.linalg.inv(matrices), jnp.linalg.cholesky(squares), *jnp.linalg.qr(matrices)]
        found += [jnp.linalg.eigvalsh(squares), jnp.linalg.svdvals(matrices)]
        return sum(jnp.square(each / 10).sum() for each in found)

    function = jax.value_and_grad(jax.jit(total))
    looped = jax.jit(without_deadlocks(function))
    for found, expected in zip(looped(matrices), jax.jit(function)(matrices), strict=True):
        assert relative(found, expected) < 1e-5
    calls = [line for line in looped.lower(matrices).as_text().splitlines() if "@lapack_" in line]
    assert len(calls) >= 5
    assert not any("x7x12x12" in line or "21x12x12" in line for line in calls)


FACTORISING_IN_THREADS = """
import jax, jax.numpy as jnp
from concurrent.futures import ThreadPoolExecutor
from banach.runtime.factorisations import without_deadlocks

stacks = [jax.random.normal(jax.random.key(0), (8, 48, 512 + more)) for more in range(12)]
total = lambda stacks: sum(jnp.linalg.eigh(jnp.sin(a) @ jnp.sin(a).mT)[1].sum() for a in stacks)
program = jax.jit(without_deadlocks(total)).lower(stacks).compile()
list(ThreadPoolExecutor(4).map(lambda _: program(stacks).block_until_ready(), range(100)))
"""


@pytest.mark.slow
def test_programs_that_factorise_batches_side_by_side_finish():
    subprocess.run([sys.executable, "-c", FACTORISING_IN_THREADS], check=True, timeout=300)


def test_many_steps_with_augmentation_refreshes_and_validation_are_one_call_to_the_device(tmp_path):
    training = {"batch_size": 4, "validation": 0.3, "optimizer": "soap"}
    data = {"symmetries": ["shift", "negate"]}
    step = only_step(
        banach.load_spec(write_problem(tmp_path, data=data, training=training, **TINY_FNO))
    )
    executor, calls = executor_for(step), []
    program = executor.program
    executor.program = lambda *arguments: calls.append(1) or program(*arguments)

    outcome = run(executor, step, 40)
    assert (len(calls), len(outcome.terms["channel 0"])) == (1, 40)
    assert (outcome.errors[1::2] > 0).all()
    text = program.as_text()
    assert {"lapack_ssyevd_ffi"} == set(re.findall(r'custom_call_target="(\w+)"', text))
    assert not re.search(r" (infeed|outfeed|send|recv)\(", text)


def test_the_fused_kernel_is_asked_for_the_same_attention_and_only_in_low_precision(monkeypatch):
    rng = np.random.default_rng(0)
    queries, keys, values = (rng.standard_normal(s, "f4") / 2 for s in ((16, 50), (6, 16), (16, 6)))
    weights = np.exp(keys @ queries)
    expected = values @ (weights / weights.sum(0))
    asked, kernel = [], jax.nn.dot_product_attention

    def on_a_cpu(*arrays, implementation, **options):
        asked.append(implementation)
        return kernel(*arrays, **options)

    monkeypatch.setattr(jax.nn, "dot_product_attention", on_a_cpu)
    monkeypatch.setattr(attention, "_has_fused_kernel", lambda: True)
    arrays = [jnp.asarray(each) for each in (queries, keys, values)]
    assert relative(attention.attended(*arrays), expected) < 1e-5
    with mixing_in("bfloat16"):
        assert relative(attention.attended(*arrays), expected) < 2e-2
    assert asked == ["cudnn"]


@pytest.mark.slow
def test_less_memory_gives_a_slower_plan_with_the_same_loss_and_then_a_refusal(cli, tmp_path):
    stages = {"encoder": "lift", "approximator": "transformer", "decoder": "project"}
    spec = write_problem(tmp_path, *heat_pairs(12, circle(8192)), **stages)
    roomy, expected = first_step(spec, "training.batch_size=1")
    limit = f"hardware.memory_gib={0.9 * roomy.peak_bytes / 2**30}"
    tight, loss = first_step(spec, "training.batch_size=1", limit)
    assert (roomy.plan.rematerialises, tight.plan.rematerialises) == (False, True)
    assert tight.peak_bytes < roomy.peak_bytes
    assert loss == pytest.approx(expected, rel=1e-5)

    refused = cli("compile", spec, "--set=hardware.memory_gib=1e-4", status=2).stderr
    assert all(text in refused for text in ("a training step needs", "lower resolution"))
    cli("train", spec, "--out", tmp_path / "model", "--set=hardware.memory_gib=1e-4", status=2)
    assert not (tmp_path / "model").exists()


def test_low_precision_rounds_only_the_channel_mixing_and_no_product_is_left_to_the_device(
    tmp_path, monkeypatch
):
    spec = write_problem(tmp_path, **TINY_FNO | {"encoder": {"kind": "lift", "width": 8}})
    texts, lower = [], Workload.lowered

    def recording(*arguments):
        lowered = lower(*arguments)
        texts.append(lowered.as_text())
        return lowered

    monkeypatch.setattr(Workload, "lowered", recording)
    _, exact = first_step(spec)
    _, rounded = first_step(spec, "hardware.precision=bfloat16")
    first_step(spec, "hardware.precision=tf32")
    text, mixed, tf32 = texts
    asked = [line for line in tf32.splitlines() if "stablehlo.dot_general" in line]
    assert {"HIGHEST" in line for line in asked} == {True, False}
    assert all("HIGHEST" in line or "8x" in line for line in asked)
    assert 0 < abs(rounded / exact - 1) < 1e-2
    products = [line for line in mixed.splitlines() if "dot_general" in line and "=" in line]
    assert {"bf16" in line for line in products if "x32x" in line} == {True, False}
    # Without this, a GPU would round the factors of a float32 product to ten bits.
    assert all("HIGHEST" in line for line in text.splitlines() if "stablehlo.dot_general" in line)


@pytest.mark.slow
def test_a_sample_too_large_for_one_device_is_divided_among_four(tmp_path):
    fields = np.random.default_rng(0).standard_normal((6, 32, 32, 32))
    stages = {
        "input": {"domain": dict.fromkeys("xyz", (0, 1))},
        "encoder": {"kind": "lift", "width": 12},
        "approximator": {"kind": "fno", "modes": 3, "layers": 2, "rank": 4},
        "decoder": "project",
    }
    training = TRAINING | {"epochs": 2, "batch_size": 2, "validation": 0.2}
    spec = write_problem(tmp_path, fields, np.tanh(fields), **stages, training=training)
    banach.train(spec, tmp_path / "one")
    # One sample's memory, which does not depend on the number of cores.
    alone = first_step(spec, "training.batch_size=1")[0].peak_bytes
    limit = f"--set=hardware.memory_gib={0.4 * alone / 2**30}"

    def train(devices):
        command = [*BANACH, "train", spec, "--out", tmp_path / "many", limit]
        return subprocess.run([*command, f"--set=hardware.devices={devices}"], capture_output=True)

    assert b"a training step needs" in train(1).stderr
    divided = train(4)
    assert divided.returncode == 0, divided.stderr
    np.testing.assert_allclose(losses(tmp_path / "many"), losses(tmp_path / "one"), rtol=1e-4)


@pytest.mark.slow
def test_compiled_programs_are_kept_for_the_next_command(single, tmp_path):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("JAX_")}
    environment |= {"BANACH_CACHE": str(tmp_path), "JAX_LOG_COMPILES": "1"}
    logs = [
        subprocess.run(
            [*BANACH, "compile", single[0]], env=environment, capture_output=True, check=True
        ).stderr
        for _ in range(2)
    ]
    assert [b"cache hit for 'jit_gradient'" in log for log in logs] == [False, True]


def test_a_program_that_was_only_partly_written_is_removed_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    for name in ("whole-cache", "whole-atime", "cut-cache"):
        (tmp_path / name).write_bytes(b"1")
    keep_compiled_programs(tmp_path)
    assert {file.name for file in tmp_path.glob("*-*")} == {"whole-cache", "whole-atime"}


def test_an_allocation_that_fails_is_a_message(single, monkeypatch):
    monkeypatch.setattr("banach.training.run.fit", lambda *_: jnp.zeros(2**50).block_until_ready())
    with pytest.raises(banach.BanachError, match="ran out of memory"):
        banach.train(single[0])


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="reads Linux's limits")
def test_a_limit_on_the_address_space_bounds_the_memory(monkeypatch):
    limit = psutil.Process().memory_info().vms + 2**29
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (limit, limit))
    assert device_memory(Hardware()) == pytest.approx(2**29, rel=0.3)
