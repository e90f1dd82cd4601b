"""The faults that a user can mend."""


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message says which, and why."""
