import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KILLERS = 5  # side by side, since each mostly waits for the disk


def lives_of_rigs(folder, seed):
    folder.mkdir()
    killer = [
        sys.executable,
        Path(__file__).with_name("kill_rigs.py"),
        folder,
        str(200 // KILLERS),
        str(seed),
    ]
    printed = subprocess.run(killer, stdout=subprocess.PIPE, check=True, timeout=300).stdout
    return [json.loads(line) for line in printed.splitlines()]


def test_200_kills_leave_no_partial_order_no_repeated_number_and_no_light_without_its_order(tmp_path):
    with ThreadPoolExecutor(KILLERS) as pool:
        folders = list(pool.map(lambda seed: lives_of_rigs(tmp_path / str(seed), seed), range(KILLERS)))
    assert sum(map(len, folders)) == 200
    for lives in folders:
        numbers = [json.loads(text)["number"] for life in lives for text in life["orders"]]
        assert len(numbers) == len(set(numbers)) > len(lives) // 3
        assert {len(life["orders"]) - life["lightings"] for life in lives} <= {0, 1}
