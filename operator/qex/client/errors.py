"""How an action says no. The API server's own refusals stay `ApiError`s."""


class Refusal(Exception):
    """What was asked cannot be done. The text gives the cause and the fix."""
