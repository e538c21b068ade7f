"""Tiny runs, which keep the benchmarks working. No figure is checked."""

import json
import re
import subprocess
import sys

import pytest

from benchmarks.hub import ROOT

# In a group, which starts first. Left to the end, the long tests would all wait for one process.
pytestmark = pytest.mark.xdist_group("own servers")


def run(*arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_benchmark_reaches_its_end():
    report = run("benchmarks", "--conversations=150", "--samples=1", "--messages=20")
    assert all(
        words in report
        for words in ("deep page: unread", "ILIKE", "Evolution webhook", "Batches of", "The supervisor")
    )


def test_comparison_with_another_checkout_reaches_its_end(tmp_path):
    for entry in ROOT.iterdir():
        if entry.name != ".venv":
            (tmp_path / entry.name).symlink_to(entry)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    sizes = ["--conversations=150", "--messages=200", "--rounds=1"]
    report = run("benchmarks", f"--against={tmp_path}", "--only=writing", *sizes)
    for work in ("known contacts", "new contacts", "Evolution webhook", "receipts", "an AI subscribed"):
        assert re.search(rf"{work} \| \d+ \| \d+ \| \d+\.\d\d", report), report
    assert "a third of pgbench" in report


def test_comparison_refuses_an_unknown_commit():
    command = [sys.executable, "-m", "benchmarks", "--against=no-such-commit"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and "neither a folder nor a commit" in done.stderr


def test_killing_each_part_loses_and_doubles_nothing():
    result = json.loads(run("benchmarks.faults", "--kills=4"))
    assert len(result["kills"]) == 4 and result["replies"]["sent"] and not any(result["faults"].values())
