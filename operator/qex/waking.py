"""Lets a background loop sleep until it is woken, or until its next round is due."""

import asyncio


async def sleep_until_set(event: asyncio.Event, at_most: float | None) -> bool:
    """Returns True if the event ended the sleep, and False if `at_most` seconds did. None means no time limit."""
    try:
        async with asyncio.timeout(at_most):
            return await event.wait()
    except TimeoutError:
        return False
