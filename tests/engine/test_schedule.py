import random
import threading
import time
from dataclasses import field

import pytest

from wheelforge.engine.context import Context
from wheelforge.engine.execute import execute
from wheelforge.engine.schedule import Schedule
from wheelforge.engine.step import Phase, Step, in_order
from wheelforge.errors import WheelforgeError


def step(label, phase, *needs, action=lambda: None, gate=False):
    class Any(Step):
        kind = "any"

        before: tuple
        act: object = field(compare=False)

        def run(self, job):
            self.act()

    Any.phase, Any.gate, Any.compiles = phase, gate, phase in (Phase.CORE, Phase.BIND)
    return Any(label, needs, action)


def run(*goals, jobs=2):
    context = Context.of()
    with context.cache.in_use():
        failures = execute(goals, context, jobs)
    return [each.step for each in failures], {
        each.label for each in in_order(goals) if context.cache.has(each.key)
    }


def fail():
    raise WheelforgeError("no")


def test_a_core_compiles_while_other_files_unpack():
    meeting = threading.Barrier(2, timeout=20)
    core = step("core", Phase.CORE, step("tools", Phase.FETCH), action=meeting.wait)
    root = step("root", Phase.FETCH, action=meeting.wait)
    assert run(step("proof", Phase.PROVE, core, root)) == ([], {"tools", "core", "root", "proof"})


def test_overlapping_phases_add_up_to_no_more_than_the_whole():
    context, started = Context.of(), time.monotonic()
    steps = [step(phase.value, phase, action=lambda: time.sleep(0.3)) for phase in (Phase.FETCH, Phase.CORE)]
    with context.cache.in_use():
        execute(steps, context)
    seconds = context.outcome.seconds
    assert 0.29 <= seconds["core"] <= seconds["core"] + seconds["fetch"] <= time.monotonic() - started + 0.01


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_build_may_need_anothers_audited_wheel(jobs):
    audited = step("audit", Phase.AUDIT, step("numpy", Phase.BIND))
    scipy = step("scipy", Phase.CORE, step("site", Phase.FETCH, audited))
    assert run(scipy, jobs=jobs) == ([], {"numpy", "audit", "site", "scipy"})


def test_a_failure_stops_only_what_needs_it():
    bad = step("bad", Phase.BIND, action=fail)
    goals = [step("proof", Phase.PROVE, step("audit", Phase.AUDIT, bad)), step("good", Phase.PROVE)]
    assert run(*goals, jobs=1) == (["any bad"], {"good"})


def test_nothing_compiles_before_a_gate_has_passed():
    gate = step("gate", Phase.FETCH, step("source", Phase.FETCH), action=fail, gate=True)
    started = []
    core = step("core", Phase.CORE, action=lambda: started.append("core"))
    assert (run(step("proof", Phase.PROVE, core, gate)), started) == ((["any gate"], {"source"}), [])


@pytest.mark.parametrize("seed", range(30))
def test_any_graph_ends_in_order_and_within_its_jobs(seed):
    chance, steps = random.Random(seed), []
    for number in range(40):
        needs = chance.sample(steps, min(len(steps), chance.randrange(3)))
        steps.append(step(str(number), chance.choice(list(Phase)[1:]), *needs))
    limit = chance.randrange(1, 9)
    schedule, running, done = Schedule(steps, limit), {}, set()
    while running := running | dict(schedule.start()):
        assert all(done.issuperset(each.needs) for each in running)
        assert sum(jobs for each, jobs in running.items() if each.phase is not Phase.FETCH) <= limit
        assert all(jobs == limit for each, jobs in running.items() if each.phase is Phase.CORE)
        ended = chance.choice(list(running))
        del running[ended]
        done.add(ended)
        schedule.finish(ended)
    assert done == set(steps)
