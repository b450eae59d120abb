"""The pair view and the gallery."""

import math
import random

from leaderboard.crebench.filters import Consensus, Filter
from leaderboard.crebench.pairs import VOTES, Choice, Dimension, Pair, Subset
from leaderboard.web.crebench.chosen import ChosenModel, chosen_model
from leaderboard.web.crebench.scene import Scene
from leaderboard.web.page import Page

PAGE = 12
# Long enough for a missing image to be named in the page, short enough not to hold the labels up.
_IMAGE_SECONDS = 1.0


def pair(scene: Scene) -> Page:
    link, pairs = scene.link, scene.pairs()
    model = chosen_model(scene)
    wanted, matches = _filtered(scene, model)
    guess = link.flag("guess")
    pick = link.choice("pick", VOTES.values())
    if not matches and not link.asked("pair"):
        return scene.page("no_match", "no pair matches", wanted=wanted, guess=guess, model=model)

    index = link.number("pair", 0, scene.subset.pairs - 1, matches[0].index if matches else 0)
    if link.asked("random") and (others := [match.index for match in matches if match.index != index]):
        index = random.choice(others)
    link.keep("pair", index)
    # The sample is short. The link keeps its own number, so that a retry finds the real pair.
    shown = pairs[index % len(pairs)]
    if shown.index != index:
        link.notes.append(f"The sample has {len(pairs)} pairs, and no pair {index}. Showing its pair {shown.index}.")
    before = [match for match in matches if match.index < shown.index]
    after = [match for match in matches if match.index > shown.index]

    faults = scene.dataset.prepare(shown.images, _IMAGE_SECONDS)
    scene.dataset.prefetch(name for near in (*after[:2], *before[-1:]) for name in near.images)
    return scene.page(
        "pair",
        f"{scene.object}, pair {shown.index}",
        description=f"Which of these two {scene.object} designs is more creative? See how {shown.labelled_by} voted.",
        private=("pick",),
        pair=shown,
        model=model,
        indexed=not model.unlisted,
        total=len(pairs),
        wanted=wanted,
        matches=len(matches),
        place=len(before) + 1 if wanted.admits(shown) else None,
        previous=before[-1] if before else None,
        next=after[0] if after else None,
        gallery_page=min(len(before), max(len(matches) - 1, 0)) // PAGE + 1,
        guess=guess,
        pick=pick,
        faults=faults,
    )


def gallery(scene: Scene) -> Page:
    model = chosen_model(scene)
    wanted, matches = _filtered(scene, model)
    scene.link.text("pair")
    guess = scene.link.flag("guess")
    pages = max(math.ceil(len(matches) / PAGE), 1)
    page = scene.link.number("page", 1, pages, 1)
    if not matches:
        return scene.page("no_match", "no pair matches", wanted=wanted, guess=guess, model=model)
    return scene.page(
        "gallery",
        f"{scene.object}, gallery",
        description=f"{len(matches):,} pairs of {scene.object} designs, each with the more creative one.",
        model=model,
        indexed=not model.unlisted,
        pairs=matches[(page - 1) * PAGE : page * PAGE],
        wanted=wanted,
        matches=len(matches),
        page=page,
        pages=pages,
        guess=guess,
    )


def _filtered(scene: Scene, model: ChosenModel) -> tuple[Filter, list[Pair]]:
    link = scene.link
    dimension = Dimension(link.choice("dimension", Dimension, Dimension.OVERALL))
    winner, agreement = link.choice("winner", Choice), link.choice("agreement", Consensus)
    if scene.subset is Subset.LVLM:
        # A single rater is never split, and has nobody to agree with.
        for name in ("agreement", "winner") if winner == Choice.SPLIT else ("agreement",):
            link.kept.pop(name, None)
    dissent = None
    if link.flag("disagrees") and model.result:
        dissent = {index: pair.choices[dimension] for index, pair in model.labels.items() if dimension in pair.choices}
    elif not scene.synthetic:
        link.kept.pop("disagrees", None)
    wanted = Filter(
        dimension,
        Choice(winner) if "winner" in link.kept else None,
        Consensus(agreement) if "agreement" in link.kept else None,
        link.flag("against"),
        dissent,
    )
    return wanted, [pair for pair in scene.pairs() if wanted.admits(pair)]
