"""Stream queries at run time. start.py makes their nodes, and network.py runs those in order."""
