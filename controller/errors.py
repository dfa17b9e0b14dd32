"""The error of a run that cannot start or go on, for a reason outside its input."""


class RigError(RuntimeError):
    """Shown as it is, cause and remedy, with no traceback. The command line exits with status 1."""
