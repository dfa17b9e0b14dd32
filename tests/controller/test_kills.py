import json
import subprocess
import sys
from pathlib import Path


def test_200_kills_leave_no_partial_order_no_repeated_number_and_no_light_without_its_order(tmp_path):
    killer = [sys.executable, Path(__file__).with_name("kill_rigs.py"), tmp_path, "200", "1"]
    printed = subprocess.run(killer, stdout=subprocess.PIPE, check=True, timeout=300).stdout
    lives = [json.loads(line) for line in printed.splitlines()]
    numbers = [json.loads(text)["number"] for life in lives for text in life["orders"]]
    assert len(lives) == 200
    assert len(numbers) == len(set(numbers)) > 100
    assert {len(life["orders"]) - life["lightings"] for life in lives} <= {0, 1}
