"""Checks that every form of a random kernel gives the answer of the untouched function in CPython.

python tests/language/random_kernels.py --count 10000 --jobs 16
python tests/language/random_kernels.py --seed 123 --count 1 --show
"""

import argparse
import collections
import functools
import itertools
import multiprocessing
import os
import random
import re
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from array_programs import array_program
from extreme_programs import check_extreme, extreme_run, extreme_text
from forms import MARGIN, Batch, Run
from mirror import assert_same
from mirror import in_cpython as whole_in_cpython
from random_programs import program
from tqdm import tqdm

import clary
from clary._frontend.job import transpiler
from clary._kernel import together
from clary._request import Schedule
from clary._source import run_text

FORMS = ("plain", "tuned", "gpu", "cpu", "python")
FAULTS = (IndexError, ZeroDivisionError, AssertionError)
BATCH = 25


class PythonArray:
    """An array whose elements are read as Python's own numbers."""

    def __init__(self, array):
        self.array, self.shape = array, array.shape

    def __len__(self):
        return len(self.array)

    def __getitem__(self, index):
        found = self.array[index]
        return PythonArray(found) if found.ndim else found.item()

    def __setitem__(self, index, value):
        self.array[index] = np.array(value).astype(self.array.dtype)


def in_cpython(seed, case):
    """The arguments afterwards, and the faults that some work-item meets, as (class, line)."""
    names = run_text(case.text, f"<random {seed}>")
    point = ()
    names.update(
        TABLE=PythonArray(names["TABLE"]),
        get_global_id=lambda axis: point[axis],
        get_global_size=case.grid.__getitem__,
        private_array=lambda shape, dtype: PythonArray(np.zeros(shape, dtype)),
        atomic_add=lambda array, index, value: array.__setitem__(index, array[index] + value),
    )
    results = [np.array(value) for value in case.arguments]
    arguments = [PythonArray(value) if value.ndim else value.item() for value in results]
    faults = set()
    for point in itertools.product(*map(range, case.grid)):
        try:
            names[f"random_{seed}"](*arguments)
        except FAULTS as error:
            frames = traceback.extract_tb(error.__traceback__)
            faults.add((type(error), [frame.lineno for frame in frames if frame.filename != __file__][-1]))
    return results, faults


def run_of(seed, case):
    generator = random.Random(-seed)
    schedule = Schedule(generator.choice([0, 2, 4, 4, 8]), generator.choice([0, 1, 2, 4]))
    kernel = clary.kernel_from_source(case.text, f"random_{seed}")
    return Run(kernel, case.arguments, case.grid, None, schedule, generator.choice([0, 0, 1, 3]))


def compare(batch, position, expected, faults):
    try:
        results = batch.run(position)
    except FAULTS as error:
        line = re.search(r"line (\d+)", str(error))
        if not line or (type(error), int(line[1])) not in faults:
            raise
        return
    assert not faults, f"no fault was raised; CPython meets {faults}"
    np.testing.assert_allclose(results[0], expected[0], rtol=1e-4, atol=1e-4, err_msg="argument 0")
    for index in range(1, len(results)):
        np.testing.assert_array_equal(results[index], expected[index], err_msg=f"argument {index}")


def failures(runs, form, margin, check):
    """Builds the runs together, or in halves if that fails. `check` takes a batch, a position and a seed."""
    seeds = list(runs)
    batch, found = Batch(runs.values(), form, margin), []
    try:
        assert not seeds or batch.launchers
    except Exception as error:
        if len(seeds) == 1:
            return [f"seed {seeds[0]}, {form}: {type(error).__name__}: {error}"]
        halves = seeds[: len(seeds) // 2], seeds[len(seeds) // 2 :]
        return [text for half in halves for text in failures({s: runs[s] for s in half}, form, margin, check)]
    for position, seed in enumerate(seeds):
        try:
            check(batch, position, seed)
        except Exception as error:
            found.append(f"seed {seed}, {form}: {type(error).__name__}: {error}")
    return found


def disagreements(seeds, forms, margin=MARGIN):
    """What went wrong, and how many kernels ran in each form."""
    cases = {seed: program(seed) for seed in seeds}
    answers = {seed: in_cpython(seed, case) for seed, case in cases.items()}
    runs = {seed: run_of(seed, case) for seed, case in cases.items()}
    found, counts = [], collections.Counter(faulting=sum(bool(faults) for _, faults in answers.values()))
    for form in forms:
        # The plain form has no checks.
        chosen = {seed: run for seed, run in runs.items() if form != "plain" or not answers[seed][1]}
        found += failures(chosen, form, margin, lambda *run: compare(*run[:2], *answers[run[2]]))
        counts[form] += len(chosen)
    return found, counts


def unsafe_accesses(seeds, forms, margin=MARGIN):
    """The same for the kernels of extreme_programs.py, in the forms that have checks and wrap around."""
    runs = {seed: extreme_run(seed) for seed in seeds}
    found, counts = [], collections.Counter()

    def check(batch, position, _):
        counts.update({batch.form: 1, "faulting": int(check_extreme(batch, position))})

    for form in (form for form in forms if form not in ("plain", "python")):
        found += failures(runs, form, margin, check)
    return found, counts


def is_accepted(run):
    """An array that is another on some paths only may be refused, once one of them changes."""
    try:
        transpiler(together([(run.kernel, run.arguments)])).simulated_form()
    except clary.CompileError as error:
        return error.kind != "uncertain-alias"
    return True


def array_disagreements(seeds, forms, margin=MARGIN):
    """The same for the kernels of array_programs.py."""
    runs = {}
    for seed in seeds:
        case = array_program(seed)
        runs[seed] = Run(clary.kernel_from_source(case.text, f"arrays_{seed}"), case.arguments, case.grid)
    runs = {seed: run for seed, run in runs.items() if is_accepted(run)}
    found, counts = [], collections.Counter(refused=len(seeds) - len(runs))

    def check(batch, position, seed):
        run = runs[seed]
        assert_same(batch.run(position), whole_in_cpython(run.kernel.__wrapped__, run.arguments, run.grid))

    for form in forms:
        found += failures(runs, form, margin, check)
        counts[form] += len(runs)
    return found, counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="the first kernel's; the others follow it")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument(
        "--no-margins",
        dest="margin",
        action="store_const",
        const=0,
        default=MARGIN,
        help="for a tool that watches the ends of buffers",
    )
    parser.add_argument("--extreme", action="store_true", help="index with the limits of each type instead")
    parser.add_argument("--arrays", action="store_true", help="work on whole arrays instead")
    parser.add_argument("--show", action="store_true", help="print the kernels and run nothing")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.count)
    if options.show and (options.extreme or options.arrays):
        print(
            *(extreme_text(seed) if options.extreme else array_program(seed).text for seed in seeds), sep="\n"
        )
        return 0
    if options.show:
        for case in map(program, seeds):
            print(case.text, f"# grid {case.grid}", sep="\n")
            print(
                "#",
                *(f"{np.asarray(a).dtype}{list(a.shape)}" if np.ndim(a) else repr(a) for a in case.arguments),
            )
        return 0
    os.environ.setdefault("CLARY_CACHE_SIZE", "0")
    os.environ.setdefault("CLARY_VERIFY_IR", "1")
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    wrong, totals = 0, collections.Counter()
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        work = (
            unsafe_accesses if options.extreme else array_disagreements if options.arrays else disagreements
        )
        outcomes = pool.map(functools.partial(work, forms=options.forms, margin=options.margin), batches)
        for found, counts in tqdm(outcomes, total=len(batches), disable=None, unit="batch"):
            wrong += len(found)
            totals += counts
            for text in found:
                tqdm.write(text)
            sys.stdout.flush()
    print(f"{len(seeds)} kernels on {clary.Device().name}: {wrong} disagreements; {dict(totals)}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
