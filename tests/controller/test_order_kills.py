import json
import subprocess
import sys
from pathlib import Path


def test_200_kills_at_random_moments_leave_no_partial_order_and_no_repeated_number(tmp_path):
    killer = [sys.executable, Path(__file__).with_name("kill_writers.py"), tmp_path, "200", "1"]
    outcome = json.loads(subprocess.run(killer, stdout=subprocess.PIPE, check=True).stdout)
    numbers = [json.loads(text)["number"] for text in outcome["found"]]
    assert len(numbers) == len(set(numbers))
    assert set(outcome["reported"]) <= set(numbers)
    assert len(outcome["reported"]) > 50
