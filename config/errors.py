"""The error that commands show as one line, with no traceback."""


class UserError(Exception):
    """A fault that the user can mend. Its message says what, where and what to do."""
