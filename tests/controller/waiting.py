import time

PATIENCE_S = 30


def eventually(condition):
    """The first true value of `condition()`. The limit is generous, since the machine may be busy."""
    give_up = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.005)
    return value
