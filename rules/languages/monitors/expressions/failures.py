"""Says in plain words what went wrong in a running rule, and on which of its lines."""

from keyrig.rules.errors import Place, printable
from keyrig.rules.languages.monitors.expressions.unit import SOURCE_KEY


def describe_failure(error: BaseException, fallback: Place) -> str:
    """`file:line: cause`. The fallback is the place to name if no line of a rule was running."""
    name, line = fallback.source.name, fallback.line
    trace = error.__traceback__
    while trace:
        if SOURCE_KEY in trace.tb_frame.f_globals:
            name, line = trace.tb_frame.f_code.co_filename, trace.tb_lineno
        trace = trace.tb_next
    return f"{name}:{line}: {printable(_cause(error))}"


def _cause(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "calls or values are nested too deeply"
    return str(error) or type(error).__name__
