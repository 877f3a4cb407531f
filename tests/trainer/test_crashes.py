import json
import os
import subprocess
import sys

from tests.support import ROOT


def test_a_kill_at_any_step_of_a_release_leaves_a_whole_one_live_and_the_work_resumes(tmp_path):
    command = [sys.executable, "-m", "tests.trainer.crashing", tmp_path]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output(command, cwd=ROOT, env=one_thread, text=True)
    outcomes = [json.loads(line) for line in printed.splitlines()]
    assert len(outcomes) > 10
    # The classes of the live release after the kill; then, after a restart, the newest's number and classes.
    assert {tuple(each) for each in outcomes} <= {(2, 2, 3), (3, 2, 3)}
