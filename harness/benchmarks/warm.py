"""With the environments built: what the harness adds to a script, and what forking saves."""

import os
import statistics
import time

from bugrepro.cases.model import Case
from bugrepro.cases.targets import find_case, find_cases
from bugrepro.execution.reporter import SilentReporter
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Forking
from bugrepro.support.settings import load_settings
from bugrepro.support.steps import unreported
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.inputs.space import open_space
from bugrepro.workflows.inputs.tries import Tries
from bugrepro.workflows.pins import pin_trial
from measuring import REPRO, ROOT, compare, scratch, timed

SHAPES_CASE = DOCKER_CASE = "tf-from-generator-rank"
JAX_CASES = ("jax-pad-corners", "keras-argmin-keepdims")
ROUNDS = 2


def run() -> None:
    """The `reported` pins of the core cases, the best of each over the rounds."""
    command = [*REPRO, "run", "--tag", "core", "--pin", "reported", "--examples", "0"]
    timed(command)
    session = Session(load_settings(), SilentReporter())

    def directly() -> float:
        seconds = 0.0
        for case in find_cases([str(ROOT / "cases")], ["core"]):
            for script in case.scripts_on(case.pin()):
                trial = pin_trial(session, case, case.pin(), script)
                assert trial.lock
                job = session.engine.job(trial, trial.lock)
                with session.engine.runner.borrow(job.setup.recipe, unreported) as loan:
                    code = 0 if trial.location.expected is Verdict.PASSED else 1
                    direct = [loan.environment.python, str(case.path / script)]
                    seconds += timed(direct, codes=[code]).seconds
        return seconds

    rounds = [
        (directly(), *(timed([*command, "--jobs", jobs]).seconds for jobs in "12"))
        for _ in range(ROUNDS)
    ]
    direct, one, two = map(min, zip(*rounds, strict=True))
    compare("warm run, --jobs 1", one, direct)
    compare("warm run, --jobs 2", two, direct)


def shapes() -> None:
    """The same inputs, forked and in fresh processes; then the whole command's memory."""
    session = Session(load_settings(), SilentReporter())
    for name in (*JAX_CASES, SHAPES_CASE):
        case = find_case(name)
        trial = pin_trial(session, case, case.pin())
        with open_space(case, session.engine, unreported) as space:
            inputs = space.sample(200, seed=0)
        Tries(session.engine, trial, None, unreported)({})
        rates = []
        for forking, some in ((Forking(), inputs), (None, inputs[:8])):
            tries, started = Tries(session.engine, trial, forking, unreported), time.perf_counter()
            if forking:
                tries.side_by_side(some)
            else:
                list(map(tries, some))
            rates.append(len(tries.tried) / (time.perf_counter() - started))
        print(
            f"{name}, examples a second, the import included: {rates[0]:.1f} forked, "
            f"{rates[1]:.2f} fresh and in turn, {rates[0] / rates[1]:.1f} times as many"
        )
    for examples in ("100", "1000"):
        cost = timed(
            [*REPRO, "shapes", SHAPES_CASE, "--examples", examples, "--seed", "0", "--fresh"]
        )
        print(
            f"shapes with {examples} examples: {cost.seconds:.0f} s; the harness peaks at "
            f"{cost.peak_bytes / 1e6:.0f} MB, and with its workers "
            f"at {cost.family_peak_bytes / 1e6:.0f} MB"
        )


def gate() -> None:
    """It needs KERAS_CLONE, the path of a clone of Keras."""
    cases = find_cases([str(ROOT / "cases")], ["keras"])
    on_jax = [c for c in cases if c.pin().spec.variables.get("KERAS_BACKEND") == "jax"]
    with scratch() as folder:
        timed(["git", "clone", "--quiet", os.environ["KERAS_CLONE"], tree := folder / "keras"])
        command = [*REPRO, "run", "--source", str(tree)]
        for _ in range(2):  # the first time builds the environments
            every = timed([*command, *(case.path for case in on_jax)]).seconds
        with (tree / "keras/src/version.py").open("a") as file:
            file.write(f"# {time.time()}\n")
        one = timed([*command, on_jax[0].path]).seconds
        session = Session(load_settings(), SilentReporter())
        trial = pin_trial(session, on_jax[0], on_jax[0].pin())
        assert trial.lock
        recipe = session.engine.job(trial, trial.lock).setup.recipe
        with session.engine.runner.borrow(recipe, unreported) as loan:

            def plainly(case: Case) -> float:
                words = [loan.environment.python, str(case.path / case.script)]
                variables = {"KERAS_BACKEND": "jax", "PYTHONPATH": str(tree)}
                return timed(words, codes=[0, 1], cwd=folder, **variables).seconds

            plainly(on_jax[0])  # compiles the checkout
            seconds = list(map(plainly, on_jax))
    compare(f"the gate, {len(on_jax)} cases, against their scripts in turn", every, sum(seconds))
    compare("the gate, one case after an edit, against its script", one, seconds[0])


def docker() -> None:
    """It needs an engine, and REPRO_BASE_IMAGE where the default image cannot be pulled."""
    seconds = {}
    for backend in ("local", "docker"):
        command = [
            *REPRO,
            "run",
            DOCKER_CASE,
            "--pin",
            "reported",
            "--examples",
            "0",
            "--jobs",
            "1",
        ]
        costs = [timed([*command, "--backend", backend]).seconds for _ in range(4)]
        seconds[backend] = statistics.median(costs[1:]) / 2  # repro.py and fixed.py
    more = seconds["docker"] - seconds["local"]
    print(
        f"a warm cell: {seconds['local']:.1f} s locally, {seconds['docker']:.1f} s in Docker, "
        f"{more:.1f} s more"
    )
