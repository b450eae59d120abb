"""A model's labelling of some pairs. Planning downloads no image: each is fetched just before it is needed."""

import contextlib
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self, cast

from PIL import Image

from leaderboard import llm, pictures, settings
from leaderboard.creation.answers.markers import only_reasoning
from leaderboard.crebench.copies import LocalCopy, shared_dataset
from leaderboard.crebench.dataset import Dataset, in_parallel, size_words
from leaderboard.crebench.labelling.grading import AskedPairs, derive
from leaderboard.crebench.labelling.questions import IMAGE_EDGE, PROMPT_ID, prompt, read_answers
from leaderboard.crebench.labelling.stored import Labeller, Labelling, LabellingInfo, Method, write_labels
from leaderboard.crebench.pairs import PairSelection, image_names
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import digest, write_atomic
from leaderboard.jobs import CallLoop, CallOptions, Controls, Listing, Owner, Plan, Replies, Store, Work
from leaderboard.names import LONGEST_NAME, checked_name
from leaderboard.options import Option

_REPLY_TOKENS = 200
# A wrong key or a low limit is found before more than a wave's images are downloaded.
_WAVE = 200


@dataclass(frozen=True)
class LabelOptions:
    name: Annotated[str, Option("Its name on the board. Default: the model’s.")] = ""
    checkpoint: Annotated[
        str, Option("A name for the weights that are being served. The same one reuses their replies.", "LABEL")
    ] = ""
    calls: CallOptions = field(default_factory=CallOptions)

    def on_own_machine(self) -> Self:
        """A labeller is both a model under test and a kind of judge, so the address of either serves."""
        return replace(self, calls=self.calls.for_model(default=settings.base_url()))


@dataclass(frozen=True, kw_only=True)
class LabelPlan(Plan[LabellingInfo, Labelling]):
    job_type = Labelling

    asked: AskedPairs

    @classmethod
    def resume(cls, store: Store, job: Labelling, options: CallOptions) -> Self:
        info, labeller = job.info, cast(Labeller, job.info.labeller)
        calls = replace(options, price=info.price or options.price, reasoning_effort=labeller.reasoning_effort)
        given = LabelOptions(info.name, labeller.checkpoint, calls)
        plan = plan_labelling(
            store, shared_dataset(retry=True), labeller.model, info.selection, given, Owner(info.owner)
        )
        if plan.info.labeller != labeller or plan.work.requests.keys() != job.keys():
            raise InputError("The server, CREBench or our prompt has changed since this began. Start a new labelling.")
        work = replace(plan.work, folder=store.folder_of(job), under_test=False)
        return cls(info=info, work=work, asked=plan.asked)

    def facts(self) -> dict[str, str]:
        names = self._unprepared(self.work.requests[key] for key in self.quote.pending).values()
        selection, size = self.info.selection, self.asked.dataset.to_download(names)
        return {"Pairs": f"{selection.size:,} ({selection.words})", "To download": size_words(size)}

    def ask(self, calls: CallLoop) -> str | None:
        unanswered = calls.unanswered()
        size = len(self.work.requests) if self.work.options.batch or self.quote.waiting else _WAVE
        for start in range(0, len(unanswered), size):
            wave, later = unanswered[start : start + size], len(unanswered[start + size :])
            stopped = self._fetch(wave, calls.controls) or calls.ask([one.key for one in wave], later=later).stopped
            if stopped:
                return stopped
        return calls.ask(()).stopped

    def save(self, stored: Replies, stopped: str | None) -> None:
        write_labels(self.work.folder.path, *derive(self.asked, self.work, stored, stopped))

    def _unprepared(self, requests: Iterable[llm.Request]) -> dict[Path, str]:
        """The pictures that these requests still lack, each with the image that it is made from."""
        names = {_picture_path(checksum): name for name, checksum in reversed(list(self.asked.checksums.items()))}
        return {path: names[path] for request in requests for path in request.images if not path.exists()}

    def _fetch(self, wave: Sequence[llm.Request], controls: Controls) -> str | None:
        """Returns why it stopped, if it did."""
        lacking = self._unprepared(wave)

        def prepare(path: Path) -> None:
            write_atomic(path, _picture(self.asked.dataset.rgb(lacking[path])))

        try:
            for _ in in_parallel(prepare, lacking, "Preparing images"):
                if controls.cancel.is_set():
                    return "Cancelled. The replies so far are kept."
        except LeaderboardError as error:
            return f"{error.for_page(bool(self.info.owner))} The replies so far are kept."
        return None


def plan_labelling(
    store: Store, dataset: Dataset, model: str, selection: PairSelection, options: LabelOptions, owner: Owner = Owner()
) -> LabelPlan:
    calls = options.calls
    if not (model := model.strip()):
        raise InputError("No model is named. Give the name under which the server offers it.")
    checkpoint = options.checkpoint.strip() and checked_name(options.checkpoint, "checkpoint")
    labeller = Labeller(model, calls.payer.server.place, PROMPT_ID, checkpoint, calls.reasoning_effort)
    name = options.name and checked_name(options.name)
    pairs = dataset.select(selection)
    checksums = {image: _checksum(dataset, image) for image in image_names(pairs)}
    asked = (labeller.model, labeller.checkpoint, labeller.reasoning_effort, labeller.prompt)
    requests = {}

    def request(object: str, *images: str) -> str:
        shown = [checksums[image] for image in images]
        key = digest(*asked, object, shown)
        requests[key] = llm.Request(key, prompt(object), tuple(map(_picture_path, shown)))
        return key

    keys = tuple((request(pair.object, *pair.images), request(pair.object, *pair.images[::-1])) for pair in pairs)
    result = digest(owner.name, owner.secret, labeller.server, selection.subset, selection.split, keys, length=20)
    folder = store.folder(Labelling, result)
    stored = store.intact(folder)
    former_name = stored.info.name if stored else None
    if stored and stored.info.listing.public:
        name = stored.info.name
    info = LabellingInfo(
        id=result,
        listing=Listing(name or former_name or _usual_name(labeller)),
        owner=owner.name,
        method=Method.ASKED,
        selection=selection,
        dataset=dataset.title,
        created=datetime.now(UTC),
        labeller=labeller,
        price=calls.price,
    )
    work = Work(
        store,
        folder,
        owner.name,
        model,
        calls,
        requests,
        lambda key, reply: bool(read_answers(reply)),
        reply_tokens=_REPLY_TOKENS,
        only_reasoning=only_reasoning,
        under_test=not checkpoint,
    )
    renaming = f"This is the result “{former_name}”, which is renamed. To keep both, name a checkpoint (--checkpoint)."
    notes = () if former_name in {None, info.name} else (renaming,)
    return LabelPlan(info=info, work=work, notes=notes, asked=AskedPairs(dataset, selection, pairs, keys, checksums))


def _usual_name(labeller: Labeller) -> str:
    details = ", ".join(filter(None, [labeller.checkpoint, labeller.reasoning_effort]))
    # A local model's name is often a long path, whose end says most.
    return checked_name(f"{labeller.model} ({details})"[-LONGEST_NAME:] if details else labeller.model[-LONGEST_NAME:])


def _checksum(dataset: Dataset, name: str) -> str:
    """It is in request keys, so a file that has to be turned or scaled to 8 bits gets one of its own.

    Replies and cached pictures under the file's own checksum are of the uncorrected picture.
    """
    checksum = dataset.facts(name).checksum
    if isinstance(dataset, LocalCopy):
        # A damaged image is reported when it is prepared.
        with (
            contextlib.suppress(OSError, ValueError, Image.DecompressionBombError),
            Image.open(dataset.file(name)) as image,
        ):
            if pictures.is_turned_or_deep(image):
                return digest(checksum, "corrected")
    return checksum


def _picture_path(checksum: str) -> Path:
    """Known before the download, so that a job can be planned and priced without one."""
    return settings.cache() / "crebench-sent" / digest(checksum, IMAGE_EDGE)


def _picture(image: Image.Image) -> bytes:
    """As a model is sent it. A large image becomes a JPEG, and one that is small enough loses nothing."""
    file = io.BytesIO()
    if max(image.size) > IMAGE_EDGE:
        image.thumbnail((IMAGE_EDGE, IMAGE_EDGE), Image.Resampling.LANCZOS)
        image.save(file, "JPEG", quality=90)
    else:
        image.save(file, "PNG")
    return file.getvalue()
