"""Runs a share of the table of laws. `BANACH_LAW_TABLE=all` runs all of it."""

import pytest
from law_table import SWITCH, TABLE, rows_in_turn, todays_seed

import banach
from banach.components.stages import STAGES

QUICK_ROWS, SLOW_ROWS = 2, 4
SEED = todays_seed()


def rows_to_run():
    if SEED == "all":
        return list(TABLE)
    names = rows_in_turn(int(SEED), QUICK_ROWS)
    slow = names[QUICK_ROWS : QUICK_ROWS + SLOW_ROWS]
    return [*names[:QUICK_ROWS], *(pytest.param(name, marks=pytest.mark.slow) for name in slow)]


@pytest.mark.parametrize("name", rows_to_run())
def test_a_row_obeys_its_laws(name):
    verdicts = TABLE[name].verdicts()
    assert verdicts
    broken = [str(verdict) for verdict in verdicts if verdict.status != "passed"]
    assert not broken, "\n".join([f"replay this with {SWITCH}={SEED}", *broken])


def test_every_built_in_stage_and_generated_source_has_a_row():
    built_in = set()
    for entry in banach.installed():
        component = entry.component
        has_laws = component.role in STAGES or issubclass(component, banach.GeneratedSource)
        if has_laws and entry.distribution == "banach":
            built_in.add((component.role, component.kind))
    in_table = {(role, kind) for row in TABLE.values() for role, kind, _ in row.claims()}
    assert in_table == built_in


def test_every_row_has_its_turn_within_a_month():
    seeds = range(739_000, 739_030)
    quick = [rows_in_turn(seed, QUICK_ROWS)[:QUICK_ROWS] for seed in seeds]
    assert {name for names in quick for name in names} == TABLE.keys()
