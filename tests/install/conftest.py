# These download and compile, so they run only when named, as `make test-install` does.
collect_ignore_glob = ["test_*.py"]
