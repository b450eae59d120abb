"""The address is the page's only state. A view reads it through a `Link`, which mends what is stale or mistyped."""

import difflib
import re
from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

_LONGEST_VALUE = 200
_LONGEST_LIST = 200
# Added by Gradio, the Hub and sites that pass links on.
_FOREIGN = re.compile(r"_.*|utm_.*|view|logs|embed(ded)?|deep_link|fbclid|gclid|ref(_src|_url)?|trk.*")


def address(**parts: object) -> str:
    """A link to a view. Parts that are None, False or empty are left out."""
    given = {name: value for name, value in parts.items() if value is not None and value is not False and value != ""}
    return "?" + urlencode({name: "1" if value is True else value for name, value in given.items()}, safe=",")


class Link:
    """A query string being read. `kept` is what proved valid, and `notes` tell the visitor what did not."""

    def __init__(self, query: Mapping[str, str]) -> None:
        self._asked = {name.strip().lower(): value.strip() for name, value in query.items()}
        self._read: set[str] = set()
        self.kept: dict[str, str] = {}
        self.notes: list[str] = []

    def asked(self, name: str) -> str:
        """The raw value, for a view that checks it itself and then calls `keep`."""
        self._read.add(name)
        return self._asked.get(name, "")[:_LONGEST_VALUE]

    def many(self, name: str) -> list[str]:
        """The values of a list with commas, for a view that checks them itself and then calls `keep`."""
        self._read.add(name)
        values = (value.strip()[:_LONGEST_VALUE] for value in self._asked.get(name, "").split(","))
        return list(dict.fromkeys(filter(None, values)))[:_LONGEST_LIST]

    @property
    def is_bare(self) -> bool:
        return not any(value and not _FOREIGN.fullmatch(name) for name, value in self._asked.items())

    def assume(self, name: str, value: str) -> None:
        """Read the link as if it had this part, unless it has its own."""
        self._asked[name] = self._asked.get(name) or value

    def keep(self, name: str, value: object) -> None:
        self.kept[name] = str(value)

    def text(self, name: str) -> str:
        if value := self.asked(name):
            self.keep(name, value)
        return value

    def flag(self, name: str) -> bool:
        value = self.asked(name).lower() not in {"", "0", "false", "no", "off"}
        if value:
            self.keep(name, 1)
        return value

    def choice(self, name: str, options: Iterable[str], default: str = "") -> str:
        asked = self.asked(name)
        if not asked:
            return default
        options = list(options)
        known = {option.lower(): option for option in options}
        value = asked if asked in options else known.get(asked.lower())
        if value is None:
            near = difflib.get_close_matches(asked.lower(), known, n=1)
            value = known[near[0]] if near else default
            instead = f"Showing “{value}” instead." if value else "It was left out."
            self.notes.append(f"This link’s {name} “{asked}” is not known here. {instead}")
        if value:
            self.keep(name, value)
        return value

    def number(self, name: str, low: int, high: int, default: int) -> int:
        asked = self.asked(name)
        if not asked:
            return default
        try:
            wanted = int(asked)
        except ValueError:
            wanted = None
        value = default if wanted is None else min(max(wanted, low), high)
        if value != wanted:
            self.notes.append(f"This link’s {name} “{asked}” is not between {low} and {high}. Showing {value} instead.")
        self.keep(name, value)
        return value

    def to(self, **changes: object) -> str:
        """This view's link with some parts changed. None removes a part."""
        return address(**{**self.kept, **changes})

    def unread(self) -> list[str]:
        """The parts that no view asked for."""
        return [
            name[:40]
            for name, value in self._asked.items()
            if value and name not in self._read and not _FOREIGN.fullmatch(name)
        ]
