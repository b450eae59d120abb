"""Which of a shelf's replies count. None is ever thrown away: the terms only set some aside."""

from dataclasses import dataclass

from leaderboard import llm
from leaderboard.calls.records import Record, Replies


@dataclass(frozen=True)
class Terms:
    """terms.json: how the calls were last started. A shelf without it has no `address`, and all its replies count.

    Replies count if they came from `address` (empty for OpenAI), or with `any_server` from anywhere, and not before
    `since`. `renewing` is set until all that `--fresh` asked for has been asked. `cost_limit` is for the whole shelf.
    """

    model: str = ""
    address: str | None = None
    any_server: bool = False
    since: float = 0.0
    renewing: bool = False
    max_tokens: int | None = None
    cost_limit: float | None = None
    own_key: bool = False
    format: int = 1

    def admitted(self, stored: Replies) -> Replies:
        """The replies from the right server and time, to prompts that were read whole."""
        host, path = place_of(llm.Endpoint(self.model, self.address))

        def from_here(record: Record) -> bool:
            return self.address is None or (llm.same_host(record.server, host) and record.path in {None, path})

        admitted = {}
        for key, records in stored.items():
            usable = [record for record in records if record.at >= self.since and not record.prompt_cut]
            own = [record for record in usable if from_here(record)]
            if chosen := own or (usable if self.any_server else []):
                admitted[key] = chosen
        return admitted

    def names(self, endpoint: llm.Endpoint) -> bool:
        """Whether this is the server that the terms name."""
        ours, theirs = ("".join(place_of(one)) for one in (llm.Endpoint(self.model, self.address), endpoint))
        return self.address is not None and llm.same_host(ours, theirs)


def place_of(endpoint: llm.Endpoint) -> tuple[str, str]:
    """A server's host, and the path that tells apart a gateway's servers."""
    public = llm.Endpoint(endpoint.model, endpoint.address)
    return public.host, public.place.partition(public.host)[2]
