"""The error that commands show as one line, with no traceback."""


class UserError(Exception):
    """A fault that the user can mend. Its message says what, where and what to do."""


def cause_of(error: UserError | OSError) -> str:
    if isinstance(error, UserError):
        return str(error)
    where = "" if error.filename is None else f"{error.filename}: "
    return f"{where}{error.strerror or error}"
