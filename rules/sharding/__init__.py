"""The rules' side of `--workers`. Processes and pipes are in keyrig.workers.

shard.py runs the contexts of one process, effects.py is what they put out, and traffic.py works out which
events can make one process affect a worker.
"""
