"""The process in which users' JavaScript runs. Each line in is a check, each line out its result.

QuickJS has limits of its own, but looks at the clock only between steps, and one built-in can run
for hours. So the kernel holds a second set, whose signals end this process.
"""

import contextlib
import json
import resource
import signal
import sys

import quickjs

_HEAP_BYTES = 64 << 20
_PROCESS_BYTES = 1 << 30
_WALL_SECONDS = 60
# Text goes in as JSON, which carries NUL and half a surrogate pair; a C string would not.
_CHECK = """(request => {
    const {output, pattern, flags, expression} = JSON.parse(request);
    if (expression === undefined) return new RegExp(pattern, flags).test(output);
    const len = value => value.length ?? Object.keys(value).length;
    const has = (whole, part) => whole.includes ? whole.includes(part) : part in whole;
    return !!new Function("output", "len", "__has", `return (${expression}\\n)`)(output, len, has);
})"""


def _evaluate(request: str, seconds: float) -> bool | str:
    context = quickjs.Context()
    context.set_memory_limit(_HEAP_BYTES)
    context.set_time_limit(seconds)
    try:
        return context.eval(_CHECK)(request) is True
    except (quickjs.JSException, MemoryError, UnicodeError) as error:
        cause = str(error).partition("\n")[0][:240]
        return f"stopped after {seconds:g} s" if cause == "InternalError: interrupted" else cause


def main(seconds: float) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError, OSError):  # macOS refuses; a lower limit may be in force
        resource.setrlimit(resource.RLIMIT_AS, (_PROCESS_BYTES, _PROCESS_BYTES))
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    for request in sys.stdin:
        signal.setitimer(signal.ITIMER_PROF, 2 * seconds)
        signal.alarm(_WALL_SECONDS)
        result = _evaluate(request, seconds)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
