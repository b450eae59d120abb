"""A run's result in few words, and the badge, model-card text and Hub file that carry it elsewhere."""

from dataclasses import dataclass

import yaml
from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml
from starlette.responses import Response

from leaderboard.boards.rows import Row, run_row
from leaderboard.creation.cases import OVERALL, InputMode, category_name, input_words, name_ending
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.creation.protocol import PAPER
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import TableKind
from leaderboard.creation.table.sources import HUB_DATASET
from leaderboard.errors import InputError
from leaderboard.service.service import Service
from leaderboard.tables.writing import markdown_text
from leaderboard.text import formatted
from leaderboard.web.downloads import attachment
from leaderboard.web.page import NAME, render
from leaderboard.web.visit import Visit, address

_BADGE_LETTER_WIDTH = 6.4


@dataclass(frozen=True)
class RunResult:
    """A run with its row. The row's rank, if it has one, is its place by Reward among `ranked` rows."""

    run: Run
    row: Row
    ranked: int

    @property
    def benchmark(self) -> str:
        protocol = self.run.info.protocol
        return "Sample data" if protocol.is_sample else protocol.title

    @property
    def conditions(self) -> str:
        info, sentences = self.run.info, [self.run.info.protocol.words]
        if info.input_mode is not InputMode.VISION:
            sentences.append(f"Answered with {input_words(info.input_mode, info.describer)}")
        if cautions := self.row.cautions():
            sentences.append(f"Note: {', '.join(cautions)}")
        return ". ".join(sentences)

    def figure(self, metric: Metric, category: str = OVERALL) -> str:
        estimate = self.row.score(category).of(metric)
        value = formatted(estimate.value, signed=metric is Metric.REWARD)
        value += "%" if metric is Metric.WIN_RATE and estimate.value is not None else ""
        return f"{value} ({' to '.join(map(formatted, estimate.interval))})" if estimate.interval else value

    @property
    def reward(self) -> str:
        return f"Reward {formatted(self.row.score(OVERALL).reward.value, signed=True)}"

    @property
    def place(self) -> str:
        rank = self.row.rank
        return f"{rank} of {self.ranked}" if rank else f"none ({self.row.unranked or 'not on the board'})"

    @property
    def highlights(self) -> list[tuple[str, str]]:
        figures = [(name, self.figure(metric)) for metric, name in METRIC_NAMES.items()]
        return [*figures, (f"Rank\n{', '.join(self.row.cautions())}", self.place)]

    @property
    def sentence(self) -> str:
        return f"{self.benchmark}: {self.reward}, rank {self.place}. {self.conditions}."


def result_of(service: Service, run: Run) -> RunResult:
    board = service.boards().get(run.info.protocol.board)
    ranked = {row.id: row for row in board.all_rows() if row.rank} if board else {}
    return RunResult(run, ranked.get(run.id) or run_row(run), len(ranked))


def share_section(visit: Visit, run: Run) -> str:
    """For a run's page. It is empty unless the run is ranked."""
    if visit.static or not (result := result_of(visit.service, run)).row.rank:
        return ""
    return render(
        "share.html",
        run=run,
        local=not visit.service.policy.public,
        on_hub=_fits_the_hub(run),
        badge_words=" ".join(_badge_words(result)),
        badge=_badge_markdown(result, visit.origin),
        card=model_card(result, visit.origin),
    )


def _link(result: RunResult, origin: str) -> str:
    return f"{origin}/{address(tab='run', run=result.run.id)}"


def _fits_the_hub(run: Run) -> bool:
    """The Hub sets a file's figures beside other models' on the official table, whatever its notes say."""
    return run.info.protocol.table.kind is TableKind.OFFICIAL and run.info.input_mode is InputMode.VISION


def _badge_words(result: RunResult) -> tuple[str, str]:
    """Under the benchmark's name, a badge also says where the protocol departs from the paper's."""
    protocol = result.run.info.protocol
    parts = [result.reward, f"judged by {protocol.judge}"]
    if protocol.table.kind is TableKind.OFFICIAL:
        parts += [protocol.prompt_words] if protocol.prompts_digest != PAPER.prompts_digest else []
        parts += [] if protocol.both_orders else ["one order"]
    return result.benchmark + name_ending(result.row.input_mode), result.row.with_cautions(", ".join(parts))


def _badge_markdown(result: RunResult, origin: str) -> str:
    image = f"{origin}/site/download/badge.svg{address(run=result.run.id)}"
    return f"[![{markdown_text(': '.join(_badge_words(result)))}]({image})]({_link(result, origin)})"


def model_card(result: RunResult, origin: str) -> str:
    """It gives no rank, which the next run on the board could make untrue."""
    table = [["Category", *METRIC_NAMES.values()], ["---", *("--:" for _ in Metric)]]
    for category in result.run.summary.scores:
        table.append([markdown_text(category_name(category)), *(result.figure(metric, category) for metric in Metric)])
    lines = [
        f"## {markdown_text(result.benchmark)}",
        "",
        _badge_markdown(result, origin),
        "",
        *(f"| {' | '.join(cells)} |" for cells in table),
        "",
        f"{markdown_text(result.conditions)}. Parentheses hold 95% intervals. Other judges’ scores do not compare.",
        f"See every case on the [{NAME}]({_link(result, origin)}).",
    ]
    return "\n".join(lines) + "\n"


def eval_results(result: RunResult, origin: str) -> str:
    """A model repository's `.eval_results/*.yaml`."""
    if not _fits_the_hub(result.run):
        raise InputError("The Hub’s file names the official table with its images, and this run had another.")
    entries = [
        EvalResultEntry(
            dataset_id=HUB_DATASET,
            task_id=metric.value,
            value=round(value, 2),
            date=result.run.info.created.date().isoformat(),
            source_url=_link(result, origin),
            source_name=NAME,
            notes=f"{METRIC_NAMES[metric]}. {result.conditions}",
        )
        for metric in Metric
        if (value := result.row.score(OVERALL).of(metric).value) is not None
    ]
    return str(yaml.safe_dump(eval_result_entries_to_yaml(entries), sort_keys=False, allow_unicode=True, width=1000))


def _ranked(visit: Visit) -> RunResult:
    result = result_of(visit.service, visit.service.run(None, visit.link.asked("run")))
    if not result.row.rank:
        raise InputError("This run is not ranked on a board, so it has no badge or result to share.")
    return result


def badge(visit: Visit, kind: str) -> Response:
    parts = [(words, round(_BADGE_LETTER_WIDTH * len(words))) for words in _badge_words(_ranked(visit))]
    return Response(render("badge.svg", parts=parts), media_type="image/svg+xml", headers={"Cache-Control": "no-cache"})


def hub_file(visit: Visit, kind: str) -> Response:
    return attachment(eval_results(_ranked(visit), visit.origin), "creation-mmbench.yaml")
