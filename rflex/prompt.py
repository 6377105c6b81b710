"""What a user sees at a prompt or in a notebook: short tracebacks, and no echo of what R keeps invisible."""

import dis
import os
import traceback
from types import FrameType

_MISTAKES = (ValueError, TypeError, KeyError, NotImplementedError, MemoryError)


def is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__", "")).startswith("rflex.")


def shorten_traceback(error: Exception) -> None:
    """Leave rflex's frames out of an error that it raised on purpose. A fault, or users' own code, keeps them all."""
    if not isinstance(error, _MISTAKES) or os.environ.get("RFLEX_TRACEBACK") == "full":
        return
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    last = error.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    if last is None or not all(map(is_ours, frames)):
        return
    if hasattr(error, "is_shortened") or _operation(last.tb_frame, last.tb_lasti).opname == "RAISE_VARARGS":
        # The mark is for an outer front door, which no longer sees where the error was raised.
        error.__traceback__, vars(error)["is_shortened"] = None, True


def is_echoed(caller: FrameType) -> bool:
    """Whether the call that `caller` is making is a whole statement, whose value a prompt will show."""
    if caller.f_code.co_name != "<module>":
        return False
    following = _operation(caller, caller.f_lasti + 1)
    return following.opname == "PRINT_EXPR" or following.argrepr == "INTRINSIC_PRINT"


def _operation(frame: FrameType, offset: int) -> dis.Instruction:
    """The first one at or after `offset`, or else the last."""
    for instruction in dis.get_instructions(frame.f_code):
        if instruction.offset >= offset:
            break
    return instruction
