"""Reading answers for faults, and a judge's reasoning for its decision."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leaderboard
from leaderboard.creation.explain import traits
from leaderboard.creation.explain.reading import deciding_sentence, quoted_sentences
from tests.explained import PROSE, judged, table_of
from tests.paths import REAL, needs_real

VERSE = "The lake repeats the peaks in glass\nA maple lets its embers fall\nAnd no one hears the evening pass"
CHINESE = "港口比小镇醒得更早。渔网晾在墙上，一个男孩替妹妹数着海鸥。到了中午，市场里满是叫卖声。"
REPLY = """\
### Assistant A's Answer:
1. **Tone**: The letter is warm, and it never invents a name.
2. **Facts**: It misses the order number, e.g. the one on the box.

### Assistant B's Answer:
- It is wordy in places. It gives the wrong date.

**Final Verdict:**
Both letters are polite and clear. Assistant B is slightly better because it quotes the order number.
Therefore, Assistant B's answer is better. My final verdict is: [[B>A]]"""


@pytest.mark.parametrize(
    "text",
    [
        PROSE[:-12],
        PROSE + "\n\nThen the keeper clim",
        "Here is the plan:\n\n1. Wake before the town does and walk to the harbour.\n2. ",
        "Day one is **spent at",
        "```python\nprint(1)",
        "We walked along the quay and",
        CHINESE[:-3],
    ],
)
def test_cut_off(text):
    assert traits.is_cut_off(text)


@pytest.mark.parametrize(
    "text",
    [
        PROSE,
        VERSE,
        CHINESE,
        PROSE + "\n\nWith all my love,\nyour friend across the sea",
        PROSE + "\n\nThe Harbour Board of Trustees",
        PROSE + " What a day! #harbour #morning",
        PROSE + " Come and see it 🌊",
        PROSE + "\n\n- two ripe tomatoes from the market\n- a pinch of sea salt",
        "Sunset at the beach with my best friends",
        "",
    ],
)
def test_sound_answers_have_no_fault(text):
    assert not traits.is_cut_off(text)
    assert not traits.is_repetitive(text)


def test_repetition_is_more_than_a_refrain():
    assert traits.is_repetitive(PROSE + " so very" * 60)
    assert traits.is_repetitive("\n".join([PROSE] * 3))
    assert not traits.is_repetitive("\nSing, harbour, sing for us all\n".join([VERSE, PROSE, CHINESE, ""]))
    assert not traits.is_repetitive(PROSE + "\n" + "-" * 400)


def test_the_language_is_the_baselines():
    german = (
        "Der Hafen ist vor der Stadt wach. Die Netze trocknen auf der Mauer, und ein Junge zählt mit uns die Möwen."
    )
    assert traits.is_in_another_language(CHINESE, PROSE)
    assert traits.is_in_another_language(PROSE, CHINESE)
    assert traits.is_in_another_language(german, PROSE)
    assert not traits.is_in_another_language(CHINESE, CHINESE[::-1])
    assert not traits.is_in_another_language(german, german)
    assert not traits.is_in_another_language(f"{PROSE} We ate at Café de la Paix et du Port, by 港口. 🌊🌊", PROSE)
    assert not traits.is_in_another_language("🌊" * 30, PROSE)


def test_the_deciding_sentence_gives_the_reason_and_not_the_verdict():
    assert deciding_sentence(REPLY, "A") == "Assistant B is slightly better because it quotes the order number."
    evaluations = REPLY.partition("**Final")[0]
    assert deciding_sentence(evaluations, "A") == "It misses the order number, e.g. the one on the box."
    assert deciding_sentence(evaluations, "B") == "It gives the wrong date."
    assert deciding_sentence("Assistant A is significantly better. Final Verdict is: [[A>>B]]", "B") is None


@pytest.mark.parametrize(
    ("quotation", "found"),
    [
        ("misses the ORDER number", "It misses the order number, e.g. the one on the box."),
        ("**Facts**: It misses the order number", "It misses the order number, e.g. the one on the box."),
        ("invents a name", "The letter is warm, and it never invents a name."),
        ("because it quotes the order number", "Assistant B is slightly better because it quotes the order number."),
        ("It gives the wrong date.", None),
        ("It leaves out the order number", None),
        ("misses the order num", None),
        ("order number", None),
    ],
)
def test_a_quotation_must_be_the_judges_and_about_the_loser(quotation, found):
    assert quoted_sentences(REPLY, quotation, "A") == found


@given(
    st.lists(
        st.sampled_from(
            [
                "Assistant A",
                "piece B",
                " lacks it",
                " is more vivid",
                ": ",
                ". ",
                "\n",
                "**",
                "#",
                "[[A>B]]",
                "```",
                "好。",
            ]
        )
    )
)
def test_any_reasoning_gives_its_own_words_or_nothing(parts):
    text = "".join(parts)
    sentence = deciding_sentence(text, "B")
    assert sentence is None or sentence.rstrip("…") in text.replace("**", "")


@needs_real
def test_a_real_run_is_explained_from_the_losing_side():
    """The file's baseline is the model here, so that most cases are lost, and its first order has the model as A."""
    rows = [json.loads(line) for line in (REAL / "arena_hard_both_orders.jsonl").read_bytes().splitlines()]
    orders = {"A": "reply_baseline_first", "B": "reply_answer_first"}
    judged("Loser", table_of(1, len(rows)), [""] * len(rows), reasons=lambda index, side, _: rows[index][orders[side]])
    found = leaderboard.explain("Loser")
    assert found.reward == pytest.approx(-57.36, abs=0.005)
    for case in found.worst:
        assert case.sentence in rows[case.case][orders[case.model_side]].replace("**", "")
        assert rows[case.case][orders[case.model_side].replace("reply", "verdict")].endswith(f">>{case.model_side}")


@needs_real
def test_real_replies_and_answers():
    rows = [json.loads(line) for line in (REAL / "arena_hard_both_orders.jsonl").read_bytes().splitlines()]
    decided = [
        (row[f"reply_{order}"], row[f"verdict_{order}"]) for row in rows for order in ("baseline_first", "answer_first")
    ]
    quoted = [(deciding_sentence(reply, verdict[-1]), reply) for reply, verdict in decided if "=" not in verdict]
    assert sum(sentence is not None for sentence, _ in quoted) > 0.97 * len(quoted)
    assert all(sentence.rstrip("…") in reply.replace("**", "") for sentence, reply in quoted if sentence)
    assert not any(traits.is_in_another_language(row["answer"], row["baseline"]) for row in rows)
    assert sum(traits.is_cut_off(row[side]) for row in rows for side in ("answer", "baseline")) <= 2
