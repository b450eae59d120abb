"""What one part of the product adds to the page."""

from collections.abc import Callable, Mapping

from starlette.responses import Response

from leaderboard.service.service import Service
from leaderboard.web.visit import Visit

# A form's fields. One that the form does not have reads as empty.
Fields = Mapping[str, str]
# Given the signed-in user, it returns the address to show next, or None to stay.
Action = Callable[[Service, str | None, Fields], str | None]
# Given the file name's ending, such as "csv".
Download = Callable[[Visit, str], Response]
